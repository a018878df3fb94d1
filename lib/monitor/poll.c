/* Spinning is waiting: a short gap after a failed poll counts as MPI time.
 *
 * A program may poll faster than the clock can be read. So once a thread has done nothing but poll
 * for a while, only one poll in BATCH + 1 is timed; the others are just counted. A batch that took
 * about as long as so many polls do is MPI time. If it took longer, the excess may have been work
 * or a slow poll. Unless excess.c can tell, it stays useful, and every poll is timed for long
 * enough afterwards that all such excess is at most a hundredth of the run. That ends early if the
 * timing shows work of about that length between the polls, and no slow poll: the next few excesses
 * like it are then taken for work.
 *
 * A spin that is pushed off its core goes on waiting, however long the gap.
 */
#include "lib/monitor/poll.h"

enum {
    GAP_NS = 200,
    QUICK_POLL_NS = 1000, /* slower polls hide the cost of timing them */
    FINDING_NS = 4000,    /* what a poll that finds something may add to its batch */
    BATCH = 22,           /* one less than a prime, so that each poll of a loop has its turn */
    TRUST_MAX = 65536,
    TRUST_MIN = -50000000,
    LONG_GAP_COST = 512,
    EXCESS_COST = 100,
    SLOW_POLL_COST = 4,
    EXCUSES = 7,
    SHARE_BITS = 10,
};

uint64_t pm_gap_limit, pm_quick_limit;
static uint64_t finding_limit;

void pm_polling_start(uint64_t read_ticks)
{
    pm_gap_limit = pm_ticks(GAP_NS) + read_ticks;
    pm_quick_limit = pm_ticks(QUICK_POLL_NS) + 2 * read_ticks;
    finding_limit = pm_ticks(FINDING_NS);
    pm_excess_start();
}

static int64_t cost_of(const struct pm_polling *p, uint64_t excess, int factor)
{
    return LONG_GAP_COST + (int64_t)(factor * excess / (p->period + 1));
}

/* Returns whether the excess is MPI time. */
static bool explain_excess(struct pm_polling *p, uint64_t excess, uint64_t now)
{
    static const int factors[] = {
        [PM_EXCESS_SLOW_POLL] = SLOW_POLL_COST, [PM_EXCESS_UNKNOWN] = EXCESS_COST};

    if (pm_was_stolen(&p->evidence, excess, now))
        return true;
    if (p->excuses && excess >= p->work / 2 && excess / 2 <= p->work) {
        p->excuses--;
        return false;
    }
    enum pm_excess cause = pm_excess_explain(&p->evidence, excess);
    p->trust -= cost_of(p, excess, factors[cause]);
    p->trust = p->trust < TRUST_MIN ? TRUST_MIN : p->trust;
    return cause == PM_EXCESS_SLOW_POLL;
}

static void see_long_gap(struct pm_polling *p, uint64_t gap)
{
    if (p->trust < 0 && p->trust + 2 * cost_of(p, gap, EXCESS_COST) >= 0) {
        p->trust = 0;
        p->work = gap;
        p->excuses = EXCUSES;
    } else if (p->trust > 0) {
        p->trust = p->trust > LONG_GAP_COST ? p->trust - LONG_GAP_COST : 0;
    }
}

/* Counts the time from the last timed poll until `now` as that of the untimed ones since. Returns
 * the ticks that are MPI time. */
static uint64_t settle_batch(struct pm_thread *t, uint64_t now, uint64_t allowance)
{
    struct pm_polling *p = &t->polling;
    uint64_t polls = p->batch - p->skip, usual = polls * p->period;
    uint64_t span = now > p->ended ? now - p->ended : 0;

    if (span <= usual + allowance) {
        p->trust += (int64_t)polls;
        pm_evidence_good_batch(&p->evidence, span);
    } else if (!explain_excess(p, span - usual, now)) {
        span = usual;
    }
    t->lane->polling_ticks += (span < usual ? span : usual) * p->gap_share >> SHARE_BITS;
    t->lane->untimed_polls += polls;
    p->batch = p->skip = 0;
    return span;
}

static void stop_polling(struct pm_thread *t, uint64_t allowance)
{
    if (t->polling.batch) {
        uint64_t ticks = settle_batch(t, pm_now(), allowance);
        PM_STORE(t->lane->mpi, PM_LOAD(t->lane->mpi) + 2 * ticks);
        t->lane->counters[pm_slot(t, PM_LOAD(t->lane->key))].ticks += ticks;
    }
    t->polling.ended = 0;
    PM_STORE(t->lane->polled, 0);
}

void pm_polling_ends(struct pm_thread *t)
{
    stop_polling(t, pm_gap_limit);
}

/* `gap` is that before the last poll, or 0 if a batch came before it. */
static void plan_batch(struct pm_polling *p, uint64_t ticks, uint64_t gap)
{
    if (gap) {
        p->period = (7 * p->period + ticks + gap) / 8;
        p->gap = (7 * p->gap + gap) / 8;
    }
    if (p->trust < PM_POLLS_TRUSTED || pm_rank.followed)
        return;
    if (gap)
        p->gap_share = (p->gap << SHARE_BITS) / (p->period + 1);
    p->trust = p->trust > TRUST_MAX ? TRUST_MAX : p->trust;
    p->batch = p->skip = BATCH;
}

int pm_poll_end(struct pm_thread *t, uint64_t now, int status, bool found)
{
    struct pm_polling *p = &t->polling;
    struct pm_lane *lane = t->lane;
    uint64_t entered = PM_LOAD(lane->entered), span = entered - p->ended, waited = 0, gap = 0;

    if (PM_UNLIKELY(p->batch)) {
        if (now - entered > p->period + pm_gap_limit)
            pm_evidence_slow_poll(&p->evidence, now - entered, BATCH);
        waited = settle_batch(t, entered, pm_gap_limit);
    } else if (PM_LIKELY(span <= pm_gap_limit)) {
        lane->polling_ticks += waited = gap = span;
    } else if (!p->ended) {
        PM_STORE(lane->polling_since, entered);
    } else if (PM_LOAD(lane->polled) == p->ended && pm_was_stolen(&p->evidence, span, now)) {
        waited = span;
    } else {
        see_long_gap(p, span);
    }
    PM_STORE(lane->mpi, PM_LOAD(lane->mpi) - 2 * waited); /* as if it had been started earlier */
    struct pm_ended ended = pm_end(t, now);
    ended.counter->ticks += waited;

    if (ended.ticks > p->work / 2)
        p->excuses = 0;
    p->ended = found ? 0 : now;
    popmeter_preload_note.ready = false;
    /* A program that works between its polls does not stand in one. */
    if (PM_UNLIKELY(found || waited != span)) {
        if (found)
            PM_STORE(lane->polled, 0);
        return status;
    }
    PM_STORE(lane->polled, now);
    if (now >= p->evidence.check_due)
        pm_evidence_refresh(&p->evidence, now);
    if (ended.ticks <= pm_quick_limit &&
        PM_UNLIKELY(++p->trust > PM_POLLS_TRUSTED - PM_POLLS_LEARNED))
        plan_batch(p, ended.ticks, gap);
    return status;
}

struct pm_thread *pm_poll_enter(uint64_t key, uintptr_t frame)
{
    struct pm_thread *t = pm_admit(frame);

    if (!t)
        return NULL;
    key = pm_true_key(t, key);
    if (t->polling.skip) {
        pm_untimed_begin(t, key, frame);
        return t;
    }
    pm_begin(t, t->lane, key, frame, pm_now());
    return t;
}

int pm_poll_leave(struct pm_thread *t, int status, bool found)
{
    if (!t->polling.skip)
        return pm_poll_end(t, pm_now(), status, found);
    uint64_t key = PM_LOAD(t->lane->key);
    struct pm_counter *counter = &t->lane->counters[pm_slot(t, key)];

    t->frame = 0;
    t->polling.skip--;
    counter->key = key;
    counter->count++;
    if (found)
        stop_polling(t, finding_limit);
    return status;
}
