/* Timing of MPI_Test, MPI_Iprobe and their kind. See poll.c. */
#ifndef PM_POLL_H
#define PM_POLL_H

#include "lib/monitor/timing.h"

#pragma GCC visibility push(hidden)

/* `read_ticks` is what one reading of the clock takes. */
void pm_polling_start(uint64_t read_ticks);

/* As pm_enter and pm_leave. `found` is false for a poll that failed. */
struct pm_thread *pm_poll_enter(int call, const void *caller, uintptr_t frame);
void pm_poll_leave(struct pm_thread *t, bool found);

/* The thread goes on to something that is not a poll. */
void pm_polling_ends(struct pm_thread *t);

struct pm_thread *pm_timed_poll_enter(int call, const void *caller, uintptr_t frame);
void pm_timed_poll_leave(struct pm_thread *t, bool found);

PM_INLINE struct pm_thread *pm_poll_enter_inline(int call, const void *caller, uintptr_t frame)
{
    struct pm_thread *t = popmeter_preload_thread;

    if (PM_UNLIKELY(!pm_is_ready(t) || !t->polling.skip))
        return pm_timed_poll_enter(call, caller, frame);
    pm_count_call(t, call, caller, frame);
    return t;
}

PM_INLINE void pm_poll_leave_inline(struct pm_thread *t, bool found)
{
    if (PM_UNLIKELY(found || !t->polling.skip)) {
        pm_timed_poll_leave(t, found);
        return;
    }
    t->polling.skip--;
    t->frame = 0;
}

#pragma GCC visibility pop

#endif
