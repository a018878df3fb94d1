/* Timing of MPI_Test, MPI_Iprobe and their kind. See poll.c. */
#ifndef PM_POLL_H
#define PM_POLL_H

#include "lib/monitor/timing.h"

#pragma GCC visibility push(hidden)

/* `read_ticks` is what one reading of the clock takes. */
void pm_polling_start(uint64_t read_ticks);

/* As pm_enter and pm_end. `found` is false for a poll that failed. Those that take the poll's
 * `status` return it, so that a wrapper need not keep it. */
struct pm_thread *pm_poll_enter(uint64_t key, uintptr_t frame);
int pm_poll_leave(struct pm_thread *t, int status, bool found);

/* The thread goes on to something that is not a poll. */
void pm_polling_ends(struct pm_thread *t);

/* pm_poll_leave for a poll that is timed. */
int pm_poll_end(struct pm_thread *t, uint64_t now, int status, bool found);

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
        PM_UNLIKELY(now >= p->evidence.check_due) || !pm_end_quickly(t, lane, now, gap))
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

/* pm_poll_leave for a poll that has failed. False, with nothing done, if its site must be
 * looked for. */
PM_INLINE bool pm_untimed_end_quickly(struct pm_thread *t)
{
    uint64_t key = PM_OWN(t->lane->key);
    struct pm_counter *counter = &t->lane->counters[pm_first_slot(key)];

    if (PM_UNLIKELY(PM_IN_REGISTER(counter)->key != key))
        return false;
    t->frame = 0;
    t->polling.skip--;
    counter->count++;
    return true;
}

#pragma GCC visibility pop

#endif
