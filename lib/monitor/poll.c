/* Spinning is waiting: a short gap after a failed poll counts as MPI time.
 *
 * A program may poll faster than the clock can be read. So once a thread has done nothing but poll
 * for a while, only one poll in BATCH + 1 is timed; the others are just counted. A batch that took
 * about as long as so many polls do is MPI time. If it took longer, the excess may have been work
 * or a slow poll. It stays useful, and every poll is timed for long enough afterwards that all such
 * excess is at most a hundredth of the run.
 */
#include "lib/monitor/poll.h"

enum {
    GAP_NS = 200,
    QUICK_POLL_NS = 1000, /* slower polls hide the cost of timing them */
    FINDING_NS = 4000,    /* what a poll that finds something may add to its batch */
    BATCH = 22,           /* one less than a prime, so that each poll of a loop has its turn */
    TRUSTED = 1024,       /* trust is counted in polls with a short gap */
    TRUST_MAX = 4096,
    TRUST_MIN = -50000000,
    LONG_GAP_COST = 512,
    EXCESS_COST = 100,
};

static uint64_t gap_limit, quick_limit, finding_limit;

void pm_polling_start(uint64_t read_ticks)
{
    gap_limit = pm_ticks(GAP_NS) + read_ticks;
    quick_limit = pm_ticks(QUICK_POLL_NS) + 2 * read_ticks;
    finding_limit = pm_ticks(FINDING_NS);
}

static inline void credit(struct pm_thread *t, uint64_t ticks, uint64_t of_gaps)
{
    t->mpi += ticks;
    t->counter->ticks += ticks;
    t->lane->polling_ticks += of_gaps;
}

static void settle_batch(struct pm_thread *t, uint64_t span, uint64_t allowance)
{
    struct pm_polling *p = &t->polling;
    uint64_t polls = p->batch - p->skip, usual = polls * p->period;

    if (span > usual + allowance) {
        p->trust -= LONG_GAP_COST + (int64_t)(EXCESS_COST * (span - usual) / (p->period + 1));
        p->trust = p->trust < TRUST_MIN ? TRUST_MIN : p->trust;
        span = usual;
    } else {
        p->trust += (int64_t)polls;
    }
    uint64_t spinning = span < usual ? span : usual;
    credit(t, span, spinning * p->gap_part / (p->period + 1));
    t->lane->untimed_polls += polls;
    p->batch = p->skip = 0;
}

/* Accounts for the time since the last timed poll failed. Returns whether it was all spinning. */
static inline bool settle(struct pm_thread *t, uint64_t now)
{
    struct pm_polling *p = &t->polling;
    uint64_t span = now > p->ended ? now - p->ended : 0;

    p->gap = 0;
    if (PM_UNLIKELY(p->batch)) {
        uint64_t before = t->mpi;
        settle_batch(t, span, gap_limit);
        return t->mpi - before == span;
    }
    if (span > gap_limit) {
        if (p->trust > 0)
            p->trust = p->trust > LONG_GAP_COST ? p->trust - LONG_GAP_COST : 0;
        return false;
    }
    credit(t, span, span);
    p->gap = span;
    return true;
}

static void stop_polling(struct pm_thread *t)
{
    t->polling.ended = 0;
    PM_STORE(t->lane->polled, 0);
}

void pm_polling_ends(struct pm_thread *t)
{
    if (t->polling.batch) {
        settle(t, pm_now());
        PM_STORE(t->lane->mpi, t->mpi * 2);
    }
    stop_polling(t);
}

struct pm_thread *pm_timed_poll_enter(int call, const void *caller, uintptr_t frame)
{
    struct pm_thread *t = popmeter_preload_thread;

    if (PM_UNLIKELY(!pm_is_ready(t)) && !(t = pm_admit_poll(frame)))
        return NULL;
    unsigned slot = pm_count_call(t, call, caller, frame);
    uint64_t now = pm_now();

    t->polling.spinning = t->polling.ended && settle(t, now);
    if (!t->polling.ended)
        PM_STORE(t->lane->polling_since, now);
    pm_start_watch(t, slot, now);
    return t;
}

static inline void consider_batch(struct pm_polling *p, uint64_t ticks)
{
    if (!p->spinning || ticks > quick_limit)
        return;
    if (p->gap) {
        p->period = (7 * p->period + ticks + p->gap) / 8;
        p->gap_part = (7 * p->gap_part + p->gap) / 8;
    }
    if (++p->trust < TRUSTED || pm_rank.time_every_poll)
        return;
    p->trust = p->trust > TRUST_MAX ? TRUST_MAX : p->trust;
    p->batch = p->skip = BATCH;
}

void pm_timed_poll_leave(struct pm_thread *t, bool found)
{
    struct pm_polling *p = &t->polling;
    uint64_t now = pm_now();

    if (PM_UNLIKELY(p->skip)) { /* an untimed poll has found something */
        p->skip--;
        settle_batch(t, now > p->ended ? now - p->ended : 0, finding_limit);
        t->entered = now;
    }
    pm_stop_watch(t, now);
    if (found) {
        stop_polling(t);
        return;
    }
    p->ended = now;
    /* A program that works between its polls does not stand in one. */
    if (p->spinning)
        PM_STORE(t->lane->polled, now);
    consider_batch(p, now - t->entered);
}

struct pm_thread *pm_poll_enter(int call, const void *caller, uintptr_t frame)
{
    return pm_poll_enter_inline(call, caller, frame);
}

void pm_poll_leave(struct pm_thread *t, bool found)
{
    pm_poll_leave_inline(t, found);
}
