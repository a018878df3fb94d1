/* Timing of MPI_Test, MPI_Iprobe and their kind. See poll.c. */
#ifndef PM_POLL_H
#define PM_POLL_H

#include "lib/monitor/timing.h"

#pragma GCC visibility push(hidden)

/* `read_ticks` is what one reading of the clock takes. */
void pm_polling_start(uint64_t read_ticks);

/* As pm_enter and pm_leave. `found` is false for a poll that failed. */
struct pm_thread *pm_poll_enter(uint64_t key, uintptr_t frame);
void pm_poll_leave(struct pm_thread *t, bool found);

/* The thread goes on to something that is not a poll. */
void pm_polling_ends(struct pm_thread *t);

/* As pm_end. */
void pm_poll_end(struct pm_thread *t, uint64_t now, bool found);

/* For a poll while t->polling.skip is not 0. */
PM_INLINE void pm_untimed_begin(struct pm_thread *t, uint64_t key, uintptr_t frame)
{
    t->frame = frame;
    PM_STORE(t->lane->key, key);
}

void pm_untimed_found(struct pm_thread *t);

PM_INLINE void pm_untimed_end(struct pm_thread *t, bool found)
{
    t->frame = 0;
    t->polling.skip--;
    t->lane->counters[pm_slot(t, PM_LOAD(t->lane->key))].count++;
    if (PM_UNLIKELY(found))
        pm_untimed_found(t);
}

#pragma GCC visibility pop

#endif
