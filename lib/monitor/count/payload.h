/* The bytes that a call sends, contributes, reads or writes: the rules of calls.txt.
 * They run after the call has succeeded, and look only at arguments that MPI has used. */
#ifndef PM_PAYLOAD_H
#define PM_PAYLOAD_H

#include "lib/monitor/count/handles.h"
#include "lib/monitor/count/timing.h"

/* Element counts by rank: one for all, or an array of int or of MPI_Count. */
struct pm_counts {
    int64_t each;
    const void *array;
    size_t width;
};

#define PM_EACH(count) (&(struct pm_counts){count, NULL, 0})
#define PM_COUNTS(array) (&(struct pm_counts){0, array, sizeof *(array)})

PM_INLINE struct pm_payload pm_payload(struct pm_thread *t, int64_t count, MPI_Datatype type)
{
    if (PM_UNLIKELY(count <= 0)) /* the type may then be anything */
        return (struct pm_payload){0, 0};
    int64_t size = pm_type_size(t, type);
    return (struct pm_payload){(int64_t)((uint64_t)count * (uint64_t)size), 0};
}

PM_INLINE struct pm_payload pm_to(struct pm_thread *t, int64_t count, MPI_Datatype type, int rank,
                                  MPI_Comm comm)
{
    if (PM_UNLIKELY(rank == MPI_PROC_NULL))
        return PM_NO_PAYLOAD;
    struct pm_payload payload = pm_payload(t, count, type);
    payload.peer = pm_peer_key(t, comm, rank);
    return payload;
}

PM_INLINE struct pm_payload pm_access(struct pm_thread *t, int64_t count, MPI_Datatype type,
                                      int rank)
{
    return rank == MPI_PROC_NULL ? PM_NO_PAYLOAD : pm_payload(t, count, type);
}

#define pm_broadcast pm_access

struct pm_payload pm_reduced(struct pm_thread *t, int64_t count, MPI_Datatype type, int root);
struct pm_payload pm_reduce_scatter(struct pm_thread *t, const struct pm_counts *counts,
                                    MPI_Datatype type, MPI_Comm comm);
struct pm_payload pm_gather(struct pm_thread *t, const void *buffer, int64_t count,
                            MPI_Datatype type, const struct pm_counts *received,
                            MPI_Datatype received_type, int root, MPI_Comm comm);
struct pm_payload pm_scatter(struct pm_thread *t, const struct pm_counts *counts, MPI_Datatype type,
                             int root, MPI_Comm comm);
struct pm_payload pm_neighbor_gather(struct pm_thread *t, int64_t count, MPI_Datatype type,
                                     MPI_Comm comm);

/* With `many_types` there is a type for each rank, else one for all. */
struct pm_payload pm_alltoall(struct pm_thread *t, const void *buffer,
                              const struct pm_counts *counts, const MPI_Datatype *types,
                              const struct pm_counts *received, const MPI_Datatype *received_types,
                              bool many_types, MPI_Comm comm);
struct pm_payload pm_neighbors(struct pm_thread *t, const struct pm_counts *counts,
                               const MPI_Datatype *types, bool many_types, MPI_Comm comm);

/* Persistent requests, whose payload counts at each start. */
void pm_request_made(struct pm_thread *t, MPI_Request request, enum pm_traffic kind,
                     struct pm_payload payload);
void pm_request_freed(const MPI_Request *request);

/* Counts the payload of each request, and so returns none. */
struct pm_payload pm_started(struct pm_thread *t, int count, const MPI_Request *requests);

#endif
