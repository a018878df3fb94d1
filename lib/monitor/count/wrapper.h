/* All that the generated wrappers use. */
#ifndef PM_WRAPPER_H
#define PM_WRAPPER_H

#include "lib/monitor/count/payload.h"
#include "lib/monitor/count/polls.h"

PM_EXTERN const pm_function pm_timed_wrappers[PM_CALLS][2];

/* After a call that has made the rank wait for all others of `comm`; see sync.h. */
void pm_count_sync(struct pm_thread *t, int call, MPI_Comm comm, uint64_t ticks);

#endif
