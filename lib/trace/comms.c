/* An identity is a hash of the members and of how the object came about: the parent's identity and
 * the number of the collective on the parent, or else how many with these members came before. */
#include "lib/trace/comms.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/model/map.h"

struct object {
    uint32_t serial;
    uint64_t identity;
    uint64_t *sequence; /* allocated separately, since threads cache the pointer */
    int rank, sizes[2]; /* of the local and the remote group */
    int *members;       /* world ranks of both */
};

struct neighbors {
    int count;
    int *ranks;
};

static struct pm_map objects = PM_MAP(struct object);       /* by handle and kind */
static struct pm_map same_members_count = PM_MAP(uint64_t); /* by hash of the members and tag */
static struct pm_map topologies = PM_MAP(struct neighbors); /* by serial */
static uint32_t serials;

enum { RECENT = 64 };
static uintptr_t last_freed[RECENT]; /* indexed by pm_tracer.freed */

static void *or_fail(void *memory)
{
    if (!memory)
        pm_streams_fail(PM_ENDING_ERROR, ENOMEM);
    return memory;
}

static int *new_ints(int count)
{
    return or_fail(calloc(count + 1, sizeof(int)));
}

/* Fills in the rank, sizes and members, and returns a hash of them that both sides of an
 * intercommunicator share. The members stay NULL if one is of another world. */
static uint64_t ask_members(MPI_Comm comm, struct object *object)
{
    MPI_Group world, groups[2];
    uint64_t hash = 0;
    int inter = 0;

    pm_tracer.mpi.Comm_test_inter(comm, &inter);
    pm_tracer.mpi.Comm_rank(comm, &object->rank);
    if (pm_tracer.host->world_group(&world) != MPI_SUCCESS)
        return 0;
    int sides = inter ? 2 : 1;
    for (int side = 0; side < sides; side++) {
        (side ? pm_tracer.mpi.Comm_remote_group : pm_tracer.mpi.Comm_group)(comm, &groups[side]);
        pm_tracer.mpi.Group_size(groups[side], &object->sizes[side]);
    }
    int total = object->sizes[0] + object->sizes[1];
    int *ranks = new_ints(total), *members = new_ints(total);
    bool known = ranks && members;
    for (int side = 0; side < sides; side++) {
        int size = object->sizes[side], first = side ? object->sizes[0] : 0;
        uint64_t part = 0;
        for (int i = 0; known && i < size; i++)
            ranks[i] = members[first + i] = i;
        if (known && comm != pm_tracer.world)
            pm_tracer.mpi.Group_translate_ranks(groups[side], size, ranks, world, members + first);
        for (int i = 0; known && i < size; i++) {
            known = members[first + i] >= 0;
            part = pm_mix(part, members[first + i]);
        }
        hash += part;
        pm_tracer.mpi.Group_free(&groups[side]);
    }
    pm_tracer.mpi.Group_free(&world);
    free(ranks);
    if (known)
        object->members = members;
    else
        free(members);
    return hash;
}

static void record_object(struct pm_stream *s, const struct object *object)
{
    const int *members = object->members;
    int total = object->sizes[0] + object->sizes[1];

    PM_RECORD(s, COMM, object->serial, object->identity, object->rank, object->sizes[0],
              object->sizes[1]);
    for (int first = 0, count; first < total; first += count) {
        int stride = first + 1 < total ? members[first + 1] - members[first] : 0;
        for (count = 1; first + count < total; count++)
            if (members[first + count] - members[first + count - 1] != stride)
                break;
        PM_RECORD(s, MEMBERS, members[first], (uint32_t)stride, count);
    }
}

static void forget(enum pm_object kind, uintptr_t handle)
{
    struct object *object = pm_map_get(&objects, handle, kind);

    if (!object)
        return;
    struct neighbors *neighbors = pm_map_get(&topologies, object->serial, 0);
    if (neighbors) {
        free(neighbors->ranks);
        pm_map_remove(&topologies, neighbors);
    }
    free(object->members);
    free(object->sequence);
    pm_map_remove(&objects, object);
    pm_tracer.freed++;
}

/* Takes over the members. */
static struct object *define(struct pm_stream *s, enum pm_object kind, uintptr_t handle,
                             struct object object)
{
    forget(kind, handle);
    struct object *entry = or_fail(pm_map_put(&objects, handle, kind));
    if (!entry) {
        free(object.members);
        return NULL;
    }
    *entry = object;
    if (entry->members && (entry->sequence = or_fail(calloc(1, sizeof *entry->sequence)))) {
        entry->serial = ++serials;
        record_object(s, entry);
    }
    return entry;
}

static struct object *define_by_members(struct pm_stream *s, MPI_Comm comm, int tag)
{
    struct object object = {0};
    uint64_t hash = ask_members(comm, &object);
    uint64_t *count = or_fail(pm_map_put(&same_members_count, hash, tag));

    object.identity = pm_mix(pm_mix(hash, tag), count ? ++*count : 0);
    return define(s, PM_OBJECT_COMM, (uintptr_t)comm, object);
}

static bool just_freed(const struct pm_stream *s, uintptr_t handle)
{
    uint64_t freed = pm_tracer.freed;

    for (uint64_t i = s->freed + 1; i <= freed; i++)
        if (i > s->freed + RECENT || last_freed[i % RECENT] == handle)
            return true;
    return false;
}

static struct object *find(struct pm_stream *s, enum pm_object kind, uintptr_t handle)
{
    struct object *object = pm_map_get(&objects, handle, kind);

    /* It is predefined, or an untraced call made it; unless another thread has just freed it. */
    if (!object && kind == PM_OBJECT_COMM && !just_freed(s, handle))
        return define_by_members(s, (MPI_Comm)handle, -1);
    return object;
}

static __attribute__((noinline)) void learn_comm(struct pm_stream *s, struct pm_known_comm *known,
                                                 MPI_Comm comm)
{
    pm_tracer_lock();
    const struct object *object = find(s, PM_OBJECT_COMM, (uintptr_t)comm);
    *known = (struct pm_known_comm){comm, object ? object->serial : 0, s->freed,
                                    object ? object->sequence : NULL};
    pm_tracer_unlock();
}

void pm_change_comm(struct pm_stream *s, MPI_Comm comm)
{
    struct pm_known_comm *known = &s->comms[pm_hash_index32((uintptr_t)comm, PM_KNOWN_COMMS)];

    if (known->handle != comm || known->freed != s->freed)
        learn_comm(s, known, comm);
    s->comm = *known;
}

static void ask_neighbors(MPI_Comm comm, int rank, struct neighbors *found)
{
    int kind = MPI_UNDEFINED, count = 0, out = 0, weighted;

    pm_tracer.mpi.Topo_test(comm, &kind);
    if (kind == MPI_CART) {
        pm_tracer.mpi.Cartdim_get(comm, &count);
        count *= 2;
    } else if (kind == MPI_GRAPH) {
        pm_tracer.mpi.Graph_neighbors_count(comm, rank, &count);
    } else if (kind == MPI_DIST_GRAPH) {
        pm_tracer.mpi.Dist_graph_neighbors_count(comm, &count, &out, &weighted);
    }
    int *ranks = found->ranks = new_ints(2 * (count + out));
    if (!ranks)
        return;
    found->count = count;
    for (int i = 0; kind == MPI_CART && i < count; i += 2)
        pm_tracer.mpi.Cart_shift(comm, i / 2, 1, &ranks[i], &ranks[i + 1]);
    if (kind == MPI_GRAPH)
        pm_tracer.mpi.Graph_neighbors(comm, rank, count, ranks);
    if (kind == MPI_DIST_GRAPH)
        pm_tracer.mpi.Dist_graph_neighbors(comm, count, ranks, ranks + count, out,
                                           ranks + 2 * count, ranks + 2 * count + out);
}

struct pm_collective pm_next_collective(struct pm_stream *s, enum pm_object kind, uintptr_t handle,
                                        enum pm_operation operation, int root)
{
    struct pm_collective collective = {.operation = operation};

    pm_tracer_lock();
    struct object *object = find(s, kind, handle);
    if (object && object->serial) {
        collective.comm = object->serial;
        collective.root = root >= 0 ? root + 1 : 0;
        collective.sequence = (*object->sequence)++;
    }
    if (collective.comm && operation == PM_OP_NEIGHBORS) {
        struct neighbors *neighbors = or_fail(pm_map_put(&topologies, collective.comm, 0));
        if (neighbors && !neighbors->ranks)
            ask_neighbors((MPI_Comm)handle, object->rank, neighbors);
    }
    pm_tracer_unlock();
    return collective;
}

void pm_record_collective(struct pm_stream *s, struct pm_collective collective, bool request,
                          uint64_t repetition)
{
    if (!collective.comm) {
        PM_RECORD(s, UNKNOWN, 0);
        return;
    }
    PM_RECORD(s, COLLECTIVE, collective.comm, collective.operation, collective.root, request,
              collective.sequence, repetition);
    if (collective.operation != PM_OP_NEIGHBORS)
        return;
    pm_tracer_lock();
    const struct neighbors *neighbors = pm_map_get(&topologies, collective.comm, 0);
    for (int i = 0; neighbors && i < neighbors->count; i++)
        if (neighbors->ranks[i] >= 0)
            PM_RECORD(s, NEIGHBOR, neighbors->ranks[i]);
    pm_tracer_unlock();
}

void pm_object_copied(struct pm_stream *s, struct pm_collective collective, MPI_Comm parent,
                      enum pm_object kind, uintptr_t handle)
{
    struct object copy = {0};

    pm_tracer_lock();
    const struct object *original = find(s, PM_OBJECT_COMM, (uintptr_t)parent);
    if (original && original->members) {
        int total = original->sizes[0] + original->sizes[1];
        copy.identity = pm_mix(original->identity, collective.sequence);
        copy.rank = original->rank;
        memcpy(copy.sizes, original->sizes, sizeof copy.sizes);
        if ((copy.members = new_ints(total)))
            memcpy(copy.members, original->members, total * sizeof(int));
    }
    define(s, kind, handle, copy);
    pm_tracer_unlock();
}

void pm_comm_derived(struct pm_stream *s, MPI_Comm parent, MPI_Comm comm)
{
    struct pm_collective collective =
        pm_next_collective(s, PM_OBJECT_COMM, (uintptr_t)parent, PM_OP_CREATE, -1);
    struct object object = {0};

    pm_record_collective(s, collective, false, 0);
    if (comm == pm_tracer.comm_null)
        return;
    uint64_t hash = ask_members(comm, &object);
    pm_tracer_lock();
    const struct object *original = find(s, PM_OBJECT_COMM, (uintptr_t)parent);
    object.identity = pm_mix(pm_mix(original ? original->identity : 0, collective.sequence), hash);
    define(s, PM_OBJECT_COMM, (uintptr_t)comm, object);
    pm_tracer_unlock();
}

void pm_comm_grouped(struct pm_stream *s, MPI_Comm comm, int tag)
{
    if (comm == pm_tracer.comm_null)
        return;
    pm_tracer_lock();
    define_by_members(s, comm, tag);
    pm_tracer_unlock();
    pm_record_collective(
        s, pm_next_collective(s, PM_OBJECT_COMM, (uintptr_t)comm, PM_OP_CREATE, -1), false, 0);
}

void pm_object_freed(enum pm_object kind, uintptr_t handle)
{
    if (!atomic_load(&pm_tracer.recording))
        return;
    pm_tracer_lock();
    forget(kind, handle);
    last_freed[++pm_tracer.freed % RECENT] = handle;
    pm_tracer_unlock();
}
