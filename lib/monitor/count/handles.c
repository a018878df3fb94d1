#include "lib/monitor/count/handles.h"

#include "lib/monitor/world.h"

enum { WAYS = 4 };

/* A program may free a handle from a callback or another thread while a call is using it, and MPI
 * must not be asked about it afterwards. So each cache index keeps its last freed handle. */
static struct {
    struct freed {
        _Atomic uintptr_t handle;
        _Atomic uint64_t tick;
    } types[PM_TYPES], comms[PM_COMMS];
} last_freed;

static void note_freed(struct freed *last, uintptr_t handle)
{
    last->tick = pm_now();
    last->handle = handle;
}

static bool freed_in_call(const struct pm_thread *t, const struct freed *last, uintptr_t handle)
{
    return last->handle == handle && last->tick > t->lane->entered && !PM_LOAD(pm_rank.stopped);
}

static void forget(_Atomic uintptr_t *known, uintptr_t handle)
{
    if (PM_LOAD(*known) == handle)
        atomic_compare_exchange_strong(known, &handle, 0);
}

int64_t pm_learn_type(struct pm_thread *t, MPI_Datatype type)
{
    unsigned index = pm_type_index((uintptr_t)type);
    struct pm_known_type *known = &t->types[index];
    MPI_Count size;

    if (freed_in_call(t, &last_freed.types[index], (uintptr_t)type) ||
        PM_MPI(Type_size_x)(type, &size) != MPI_SUCCESS || size < 0) {
        pm_rank.page->dropped[PM_DROP_MESSAGE_SIZES]++;
        return -1;
    }
    known->size = size;
    PM_STORE(known->handle, (uintptr_t)type);
    return size;
}

void pm_type_freed(const MPI_Datatype *type)
{
    if (!pm_rank.measuring || !type)
        return;
    unsigned index = pm_type_index((uintptr_t)*type);

    note_freed(&last_freed.types[index], (uintptr_t)*type);
    for (struct pm_thread *t = pm_threads(); t; t = t->next)
        forget(&t->types[index].handle, (uintptr_t)*type);
}

static struct pm_known_comm *way(struct pm_thread *t, uintptr_t handle, unsigned i)
{
    return &t->comms[(pm_comm_index(handle) + i) % PM_COMMS];
}

static struct pm_known_comm *learn_comm(struct pm_thread *t, MPI_Comm comm)
{
    struct pm_known_comm *known = way(t, (uintptr_t)comm, t->lane->entered % WAYS);
    int inter = 0;

    for (unsigned i = WAYS; i-- > 0;) /* the first way is the quickest to find */
        if (!PM_LOAD(way(t, (uintptr_t)comm, i)->handle))
            known = way(t, (uintptr_t)comm, i);
    pm_peers_translate(t, known);
    PM_STORE(known->handle, 0);
    known->first_peer = known->rank = known->size = known->peers = known->neighbors = 0;
    if (freed_in_call(t, &last_freed.comms[pm_comm_index((uintptr_t)comm)], (uintptr_t)comm))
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
    note_freed(&last_freed.comms[pm_comm_index((uintptr_t)*comm)], (uintptr_t)*comm);
    for (struct pm_thread *t = pm_threads(); t; t = t->next)
        for (unsigned i = 0; i < WAYS; i++)
            forget(&way(t, (uintptr_t)*comm, i)->handle, (uintptr_t)*comm);
}

uint64_t pm_learn_peer_key(struct pm_thread *t, MPI_Comm comm, int rank)
{
    struct pm_known_comm *known = pm_comm(t, comm);

    if (comm == pm_mpi.world) {
        known->first_peer = 1;
    } else if (!known->first_peer) {
        if (!known->peers)
            return 0;
        int status = known->inter ? PM_MPI(Comm_remote_group)(comm, &known->group)
                                  : PM_MPI(Comm_group)(comm, &known->group);
        if (status != MPI_SUCCESS)
            return 0;
        known->first_peer = (uint64_t)(known - t->comms + 1) << 32 | 1;
    }
    return known->first_peer + (uint32_t)rank;
}

uint64_t pm_peer_key_in_world(struct pm_thread *t, uint64_t key)
{
    int rank = (int)(uint32_t)key - 1, in_world = MPI_UNDEFINED;
    MPI_Group world;

    if (!(key >> 32))
        return key;
    if (pm_world_group(&world) != MPI_SUCCESS)
        return 0;
    PM_MPI(Group_translate_ranks)(t->comms[(key >> 32) - 1].group, 1, &rank, world, &in_world);
    PM_MPI(Group_free)(&world);
    return in_world < 0 ? 0 : (uint64_t)in_world + 1;
}

void pm_peers_translate(struct pm_thread *t, struct pm_known_comm *comm)
{
    if (!(comm->first_peer >> 32))
        return;
    for (int i = 0; i < PM_PEERS; i++) {
        struct pm_peer peer = t->lane->peers[i];
        if (peer.key >> 32 != comm->first_peer >> 32)
            continue;
        t->lane->peers[i] = (struct pm_peer){0};
        uint64_t key = pm_peer_key_in_world(t, peer.key);
        if (key)
            pm_peer_add(t->lane, key, peer.bytes, peer.messages);
        else
            t->lane->unlisted_bytes += peer.bytes;
    }
    PM_MPI(Group_free)(&comm->group);
    comm->first_peer = 0;
}
