/* The path of a poll's wrapper, in the place of pm_enter and pm_leave. Inside a batch (see
 * polling.h) it only counts; the two ends of a batch read the clock. */
#ifndef PM_POLLS_H
#define PM_POLLS_H

#include "lib/monitor/count/timing.h"

/* Returns the calling thread, or NULL if the poll is not to be counted. */
struct pm_thread *pm_poll_begin_batch(uint64_t key, uintptr_t frame);
int pm_poll_leave_slowly(struct pm_thread *t, uintptr_t frame, int status, bool found);

PM_INLINE void pm_start_untimed(struct pm_thread *t, uint64_t key, uintptr_t frame)
{
    t->frame = frame | PM_UNTIMED;
    PM_STORE(t->lane->key, key);
}

/* Returns false, having done nothing, if the poll takes pm_poll_begin_batch. `t` may be NULL. */
PM_INLINE bool pm_poll_enter(struct pm_thread *t, uint64_t key, uintptr_t frame)
{
    if (PM_UNLIKELY(!t) || PM_UNLIKELY(!t->polling.left) || PM_UNLIKELY(t->frame) ||
        PM_UNLIKELY(PM_LOAD(pm_rank.stopped)))
        return false;
    pm_start_untimed(t, key, frame);
    return true;
}

/* `found` is false if the poll has failed. Returns `status`, so that nothing of the wrapper is left
 * to run in the gap that follows. */
PM_INLINE int pm_poll_leave(struct pm_thread *t, uintptr_t frame, int status, bool found)
{
    if (PM_UNLIKELY(!t))
        return status;
    struct pm_counter *counter = pm_known_counter(t->lane);

    if (PM_UNLIKELY(found) || PM_UNLIKELY(!counter) || PM_UNLIKELY(t->polling.left <= 1) ||
        PM_UNLIKELY(t->frame != (frame | PM_UNTIMED)))
        return pm_poll_leave_slowly(t, frame, status, found);
    t->frame = 0;
    t->polling.left--;
    counter->count++;
    return status;
}

#endif
