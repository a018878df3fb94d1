/* What the monitor needs to know of datatypes and communicators, cached by each thread.
 * Ask only about a handle that MPI has just used with success. */
#ifndef PM_HANDLES_H
#define PM_HANDLES_H

#include "lib/monitor/timing.h"

#pragma GCC visibility push(hidden)

int64_t pm_learn_type(struct pm_thread *t, MPI_Datatype type);

/* In bytes; negative if another thread may have freed the type during the call. */
PM_INLINE int64_t pm_type_size(struct pm_thread *t, MPI_Datatype type)
{
    const struct pm_known_type *known = &t->types[pm_handle_hash((uintptr_t)type)];
    return PM_LIKELY(PM_LOAD(known->handle) == (uintptr_t)type) ? known->size
                                                                : pm_learn_type(t, type);
}

/* Valid until the thread's next question. All sizes are 0 if another thread may have freed it. */
struct pm_known_comm *pm_comm(struct pm_thread *t, MPI_Comm comm);

/* Ranks that a neighborhood collective sends to. */
int pm_neighbor_count(struct pm_thread *t, MPI_Comm comm);

/* Whether a callback or another thread may have freed one of them during the call just ended. */
bool pm_freed_in_call(const struct pm_thread *t, MPI_Comm comm, MPI_Datatype type);

/* Before MPI frees a handle, whose value it may then use again. Any pointer that MPI would reject
 * politely is fine. */
void pm_type_freed(const MPI_Datatype *type);
void pm_comm_freed(const MPI_Comm *comm);

#pragma GCC visibility pop

#endif
