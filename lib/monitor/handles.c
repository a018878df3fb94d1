#include "lib/monitor/handles.h"

#include "lib/monitor/repeat.h"

enum { WAYS = 4 };

/* A program may free a handle on one thread while a call that uses it is under way on another, or
 * from a callback. So the last handle freed in each place of the caches is noted with the time. */
static struct freeing {
    _Atomic uintptr_t handle;
    _Atomic uint64_t tick;
} types_freed[PM_HANDLES], comms_freed[PM_HANDLES];

static void note_freeing(struct freeing *freeings, uintptr_t handle)
{
    freeings[pm_handle_hash(handle)].tick = pm_now();
    freeings[pm_handle_hash(handle)].handle = handle;
    pm_repeats_forget(handle);
}

static bool freed_in_call(const struct pm_thread *t, struct freeing *freeings, uintptr_t handle)
{
    struct freeing *last = &freeings[pm_handle_hash(handle)];
    return last->handle == handle && last->tick > t->lane->entered && !PM_LOAD(pm_rank.stopped);
}

bool pm_freed_in_call(const struct pm_thread *t, MPI_Comm comm, MPI_Datatype type)
{
    return freed_in_call(t, comms_freed, (uintptr_t)comm) ||
           freed_in_call(t, types_freed, (uintptr_t)type);
}

static void forget(_Atomic uintptr_t *known, uintptr_t handle)
{
    if (PM_LOAD(*known) == handle)
        atomic_compare_exchange_strong(known, &handle, 0);
}

int64_t pm_learn_type(struct pm_thread *t, MPI_Datatype type)
{
    struct pm_known_type *known = &t->types[pm_handle_hash((uintptr_t)type)];
    MPI_Count size;

    if (freed_in_call(t, types_freed, (uintptr_t)type) ||
        PM_MPI(Type_size_x)(type, &size) != MPI_SUCCESS)
        return -1;
    known->size = size;
    PM_STORE(known->handle, (uintptr_t)type);
    return size;
}

void pm_type_freed(const MPI_Datatype *type)
{
    if (!pm_rank.measuring || !type)
        return;
    note_freeing(types_freed, (uintptr_t)*type);
    for (struct pm_thread *t = pm_threads(); t; t = t->next)
        forget(&t->types[pm_handle_hash((uintptr_t)*type)].handle, (uintptr_t)*type);
}

static struct pm_known_comm *way(struct pm_thread *t, uintptr_t handle, unsigned i)
{
    return &t->comms[(pm_handle_hash(handle) + i) % PM_HANDLES];
}

static struct pm_known_comm *learn_comm(struct pm_thread *t, MPI_Comm comm)
{
    struct pm_known_comm *known = way(t, (uintptr_t)comm, t->lane->entered % WAYS);
    int inter = 0;

    for (unsigned i = 0; i < WAYS; i++)
        if (!PM_LOAD(way(t, (uintptr_t)comm, i)->handle))
            known = way(t, (uintptr_t)comm, i);
    /* Remembered sends name their partner by the place that is about to change hands. */
    if (known->has_group && t->initializing) {
        pm_repeats_settle();
        pm_repeats_forget(PM_LOAD(known->handle));
    }
    pm_peers_translate(t, known);
    PM_STORE(known->handle, 0);
    known->rank = known->size = known->peers = known->neighbors = 0;
    if (freed_in_call(t, comms_freed, (uintptr_t)comm))
        return known;

    PM_MPI(Comm_test_inter)(comm, &inter);
    PM_MPI(Comm_rank)(comm, &known->rank);
    PM_MPI(Comm_size)(comm, &known->size);
    known->inter = inter;
    known->peers = known->size;
    known->neighbors = -1;
    if (inter)
        PM_MPI(Comm_remote_size)(comm, &known->peers);
    PM_STORE(known->handle, (uintptr_t)comm);
    return known;
}

struct pm_known_comm *pm_comm(struct pm_thread *t, MPI_Comm comm)
{
    for (unsigned i = 0; i < WAYS; i++)
        if (PM_LOAD(way(t, (uintptr_t)comm, i)->handle) == (uintptr_t)comm)
            return way(t, (uintptr_t)comm, i);
    return learn_comm(t, comm);
}

int pm_neighbor_count(struct pm_thread *t, MPI_Comm comm)
{
    struct pm_known_comm *known = pm_comm(t, comm);
    int topology = MPI_UNDEFINED, sources, weighted;

    if (known->neighbors >= 0)
        return known->neighbors;
    known->neighbors = 0;
    PM_MPI(Topo_test)(comm, &topology);
    if (topology == MPI_CART) {
        PM_MPI(Cartdim_get)(comm, &known->neighbors);
        known->neighbors *= 2;
    } else if (topology == MPI_GRAPH) {
        PM_MPI(Graph_neighbors_count)(comm, known->rank, &known->neighbors);
    } else if (topology == MPI_DIST_GRAPH) {
        PM_MPI(Dist_graph_neighbors_count)(comm, &sources, &known->neighbors, &weighted);
    }
    return known->neighbors;
}

void pm_comm_freed(const MPI_Comm *comm)
{
    if (!pm_rank.measuring || !comm)
        return;
    note_freeing(comms_freed, (uintptr_t)*comm);
    for (struct pm_thread *t = pm_threads(); t; t = t->next)
        for (unsigned i = 0; i < WAYS; i++)
            forget(&way(t, (uintptr_t)*comm, i)->handle, (uintptr_t)*comm);
}
