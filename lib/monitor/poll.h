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

enum {
    PM_POLLS_TRUSTED = 1024, /* with a short gap, after which a thread's polls are sampled */
    PM_POLLS_LEARNED = 64,   /* the last of those, from which the period is taken */
};
extern uint64_t pm_gap_limit, pm_quick_limit;

/* The same for one more failed poll of a spin. False, with nothing done, in any other case. */
PM_INLINE bool pm_spin_quickly(struct pm_thread *t, uint64_t now)
{
    struct pm_polling *p = &t->polling;
    struct pm_lane *lane = t->lane;
    uint64_t gap = PM_LOAD(lane->entered) - p->ended;

    if (PM_UNLIKELY(gap > pm_gap_limit) || PM_UNLIKELY(now - p->ended > pm_quick_limit) ||
        PM_UNLIKELY(p->trust >= PM_POLLS_TRUSTED - PM_POLLS_LEARNED) ||
        !pm_end_quickly(t, lane, now, gap))
        return false;
    p->trust++;
    p->ended = now;
    lane->polling_ticks += gap;
    PM_STORE(lane->polled, now);
    return true;
}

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
