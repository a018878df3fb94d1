/* What the monitor needs to know of datatypes and communicators, cached by each thread. Ask only
 * about a handle that MPI has just used with success.
 *
 * Turning a communicator's rank into a world rank takes MPI longer the larger the job is. So
 * partners are counted by the communicator's own ranks, and are translated only when it leaves the
 * cache or the run ends. */
#ifndef PM_HANDLES_H
#define PM_HANDLES_H

#include "lib/monitor/count/thread.h"

PM_INLINE unsigned pm_type_index(uintptr_t handle)
{
    return pm_hash_index32(handle, PM_TYPES);
}

PM_INLINE unsigned pm_comm_index(uintptr_t handle)
{
    return pm_hash_index32(handle, PM_COMMS);
}

int64_t pm_learn_type(struct pm_thread *t, MPI_Datatype type);

/* In bytes; negative if another thread may have freed the type during the call. */
PM_INLINE int64_t pm_type_size(struct pm_thread *t, MPI_Datatype type)
{
    const struct pm_known_type *known = &t->types[pm_type_index((uintptr_t)type)];
    return PM_LIKELY(PM_LOAD(known->handle) == (uintptr_t)type) ? known->size
                                                                : pm_learn_type(t, type);
}

/* Valid until the thread's next lookup. All sizes are 0 if another thread may have freed it. */
struct pm_known_comm *pm_comm(struct pm_thread *t, MPI_Comm comm);

/* How many ranks a neighborhood collective sends to. */
int pm_neighbor_count(struct pm_thread *t, MPI_Comm comm);

uint64_t pm_learn_peer_key(struct pm_thread *t, MPI_Comm comm, int rank);

/* The key of a pm_peer, or 0 if there is none. */
PM_INLINE uint64_t pm_peer_key(struct pm_thread *t, MPI_Comm comm, int rank)
{
    const struct pm_known_comm *known = &t->comms[pm_comm_index((uintptr_t)comm)];

    return PM_LIKELY(PM_LOAD(known->handle) == (uintptr_t)comm) && PM_LIKELY(known->first_peer)
               ? known->first_peer + (uint32_t)rank
               : pm_learn_peer_key(t, comm, rank);
}

/* Translates such a key to world ranks now. 0 for a process outside the world. */
uint64_t pm_peer_key_in_world(struct pm_thread *t, uint64_t key);

/* Translates all the partners that the thread has counted for one communicator. */
void pm_peers_translate(struct pm_thread *t, struct pm_known_comm *comm);

/* Call these before MPI frees a handle, whose value it may then use again. NULL is allowed. */
void pm_type_freed(const MPI_Datatype *type);
void pm_comm_freed(const MPI_Comm *comm);

#endif
