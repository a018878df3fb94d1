/* The work that is too slow for every call: choosing the lead, reading its use of its core, adding
 * to the timeline, and keeping the rest of the page up to date in case the job is killed.
 *
 * A thread has a checkpoint at its first clock reading that is a few milliseconds after the last,
 * at either end of a call. So a long call or a long stretch of work ends with one. */
#ifndef PM_CHECKPOINT_H
#define PM_CHECKPOINT_H

#include "lib/monitor/count/thread.h"

/* By the thread itself, once `now` has reached t->due, which it sets anew. At the end of a timed
 * call, the lane's stopwatch must still run. Leaves errno alone. */
void pm_checkpoint(struct pm_thread *t, uint64_t now);

/* Before the run is paused or ends, whether one is due or not. */
void pm_last_checkpoint(struct pm_thread *t);

/* Has one if it is due and the calling thread is outside MPI, as at the ends of a region. */
void pm_checkpoint_outside_mpi(void);

#endif
