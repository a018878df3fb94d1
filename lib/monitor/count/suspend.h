/* Cuts the time for which Slurm has suspended this rank out of its stopwatches, off the fast paths.
 * See lib/model/suspension.h. Without the plugin's log, nothing is cut. */
#ifndef PM_SUSPEND_H
#define PM_SUSPEND_H

#include "lib/monitor/count/lead.h"
#include "lib/monitor/count/thread.h"

/* Maps the log. Earlier suspensions are no part of the run. */
void pm_suspend_start(void);

/* For the elapsed time: by any thread, and always before that stopwatch is stopped or restarted. */
void pm_suspend_cut_elapsed(uint64_t now);

/* The same, and for the timed call that `t`, the calling thread, is in. */
void pm_suspend_cut(struct pm_thread *t, uint64_t now);

/* For the spans by which threads are compared. Under the same lock as a review. */
void pm_suspend_cut_leads(struct pm_leads *leads, uint64_t now);

/* For the batch of polls, or the gap after one, that `t` is about to end. Before its checkpoint. */
void pm_suspend_move_polls(struct pm_thread *t, uint64_t now);

PM_INLINE void pm_suspend_cut_polls(struct pm_thread *t, uint64_t now)
{
    if (PM_UNLIKELY(now >= t->due))
        pm_suspend_move_polls(t, now);
}

/* pm_page_totals without suspensions, for this rank or another of its node. */
void pm_suspend_totals(const struct pm_page *page, uint64_t now, int64_t totals[PM_TOTALS]);

/* Until this tick the rank's elapsed time can be read as it stands. Read this first. */
PM_EXTERN _Atomic uint64_t pm_suspend_due;

#endif
