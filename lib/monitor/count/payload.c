#include "lib/monitor/count/payload.h"

#include <errno.h>

#include "lib/model/map.h"

enum { REQUESTS_MAX = 3072 };

struct request {
    struct pm_payload payload; /* with the partner in world ranks */
    enum pm_traffic kind;
};

/* The persistent requests that exist, by handle. */
static struct {
    struct pm_map map;
    pthread_mutex_t lock;
} persistent = {PM_MAP(struct request), PTHREAD_MUTEX_INITIALIZER};

static int64_t count_of(const struct pm_counts *counts, int rank)
{
    if (!counts->array)
        return counts->each;
    return counts->width == sizeof(int) ? ((const int *)counts->array)[rank]
                                        : ((const MPI_Count *)counts->array)[rank];
}

static struct pm_payload total(struct pm_thread *t, const struct pm_counts *counts,
                               const MPI_Datatype *types, bool many_types, int ranks)
{
    struct pm_payload sum = {0, 0};
    int64_t elements = counts->each * ranks;

    for (int i = 0; counts->array && i < ranks; i++) {
        int64_t count = count_of(counts, i);
        if (!many_types) {
            elements += count;
        } else if (count > 0) {
            int64_t bytes = pm_payload(t, count, types[i]).bytes;
            if (bytes < 0)
                return PM_NO_PAYLOAD;
            sum.bytes += bytes;
        }
    }
    return many_types ? sum : pm_payload(t, elements, *types);
}

/* In the root's group of an intercommunicator, nobody contributes. */
static bool contributes(int root)
{
    return root != MPI_ROOT && root != MPI_PROC_NULL;
}

struct pm_payload pm_reduced(struct pm_thread *t, int64_t count, MPI_Datatype type, int root)
{
    return contributes(root) ? pm_payload(t, count, type) : PM_NO_PAYLOAD;
}

struct pm_payload pm_reduce_scatter(struct pm_thread *t, const struct pm_counts *counts,
                                    MPI_Datatype type, MPI_Comm comm)
{
    return total(t, counts, &type, false, pm_comm(t, comm)->size);
}

struct pm_payload pm_gather(struct pm_thread *t, const void *buffer, int64_t count,
                            MPI_Datatype type, const struct pm_counts *received,
                            MPI_Datatype received_type, int root, MPI_Comm comm)
{
    if (!contributes(root))
        return PM_NO_PAYLOAD;
    if (buffer == MPI_IN_PLACE)
        return pm_payload(t, count_of(received, pm_comm(t, comm)->rank), received_type);
    return pm_payload(t, count, type);
}

struct pm_payload pm_scatter(struct pm_thread *t, const struct pm_counts *counts, MPI_Datatype type,
                             int root, MPI_Comm comm)
{
    const struct pm_known_comm *known = pm_comm(t, comm);

    if (root != (known->inter ? MPI_ROOT : known->rank))
        return PM_NO_PAYLOAD;
    return total(t, counts, &type, false, known->peers);
}

struct pm_payload pm_alltoall(struct pm_thread *t, const void *buffer,
                              const struct pm_counts *counts, const MPI_Datatype *types,
                              const struct pm_counts *received, const MPI_Datatype *received_types,
                              bool many_types, MPI_Comm comm)
{
    bool in_place = buffer == MPI_IN_PLACE;
    return total(t, in_place ? received : counts, in_place ? received_types : types, many_types,
                 pm_comm(t, comm)->peers);
}

struct pm_payload pm_neighbor_gather(struct pm_thread *t, int64_t count, MPI_Datatype type,
                                     MPI_Comm comm)
{
    return pm_neighbor_count(t, comm) ? pm_payload(t, count, type) : PM_NO_PAYLOAD;
}

struct pm_payload pm_neighbors(struct pm_thread *t, const struct pm_counts *counts,
                               const MPI_Datatype *types, bool many_types, MPI_Comm comm)
{
    int neighbors = pm_neighbor_count(t, comm);
    return neighbors ? total(t, counts, types, many_types, neighbors) : PM_NO_PAYLOAD;
}

static void lock_requests(void)
{
    if (pm_rank.concurrent)
        pthread_mutex_lock(&persistent.lock);
}

static void unlock_requests(void)
{
    if (pm_rank.concurrent)
        pthread_mutex_unlock(&persistent.lock);
}

void pm_request_made(struct pm_thread *t, MPI_Request request, enum pm_traffic kind,
                     struct pm_payload payload)
{
    int cause = errno;

    if (payload.bytes < 0)
        return;
    payload.peer = pm_peer_key_in_world(t, payload.peer);
    lock_requests();
    struct request *entry = pm_map_get(&persistent.map, (uintptr_t)request, 0);
    if (!entry && persistent.map.count < REQUESTS_MAX)
        entry = pm_map_put(&persistent.map, (uintptr_t)request, 0);
    if (entry)
        *entry = (struct request){payload, kind};
    else
        pm_rank.page->dropped[PM_DROP_MESSAGE_SIZES]++;
    unlock_requests();
    errno = cause;
}

void pm_request_freed(const MPI_Request *request)
{
    if (!pm_rank.measuring || !request)
        return;
    lock_requests();
    struct request *entry = pm_map_get(&persistent.map, (uintptr_t)*request, 0);
    if (entry)
        pm_map_remove(&persistent.map, entry);
    unlock_requests();
}

struct pm_payload pm_started(struct pm_thread *t, int count, const MPI_Request *requests)
{
    struct pm_counter *counter = &t->lane->counters[pm_slot(t->lane->key)];

    lock_requests();
    for (int i = 0; i < count; i++) {
        const struct request *entry = pm_map_get(&persistent.map, (uintptr_t)requests[i], 0);
        if (entry)
            pm_count_payload(t->lane, counter, entry->kind, entry->payload);
    }
    unlock_requests();
    return PM_NO_PAYLOAD;
}
