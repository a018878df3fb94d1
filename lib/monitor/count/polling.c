#include "lib/monitor/count/polling.h"

enum {
    SPIN_NS = 20,          /* an empty loop takes less than this */
    WORK_NS = 40,          /* a longer gap is work; one in between is unclear, and is waiting */
    INTERPRETER_NS = 2000, /* WORK_NS for Python, whose empty loop is some 1,200 instructions */
    OUTLIER_NS = 50000,    /* a longer delay is counted by itself, since a sample would miss it */
    USAGE_PERIOD_NS = 4000000,
    INTERRUPTS = 12,       /* may take one part in this many of a spin */
    INTERRUPT_NS = 200000, /* the longest of them, as in a virtual machine */
    GAPS_IN_MEAN = 16,
    BATCH_MAX = 256,
    BATCHES_PER_OUTLIER = 8, /* keeps a batch too short to pass for one */
    /* Every poll is timed for this many times the length of a delay that may have been a slow poll,
     * and of one that was. */
    AFTER_DOUBT = 8,
    AFTER_SLOW_POLL = 64,
};

struct pm_poll_config pm_poll_config(double ns_per_tick, uint64_t step, double empty_gap)
{
    /* On a slow core, or with a slow clock, the limits grow so that an empty gap is never work. */
    double empty_ns = empty_gap * ns_per_tick;
    double slowness = empty_ns > WORK_NS ? empty_ns / WORK_NS : 1;

    /* A step more, because a coarse clock can step within the shortest gap. */
    return (struct pm_poll_config){
        .spin = (uint64_t)(slowness * SPIN_NS / ns_per_tick) + step,
        .work = (uint64_t)(slowness * WORK_NS / ns_per_tick) + step,
        .interpreter = (uint64_t)(slowness * INTERPRETER_NS / ns_per_tick),
        .slowness = slowness,
        .outlier = (uint64_t)(OUTLIER_NS / ns_per_tick),
        .interrupt = (uint64_t)(INTERRUPT_NS / ns_per_tick),
        .usage_period = (uint64_t)(USAGE_PERIOD_NS / ns_per_tick),
        /* Anything from none to all of the wrappers' code overlaps with the program's. */
        .own_share = (uint64_t)(empty_gap + 1) / 2,
        .ns_per_tick = ns_per_tick,
        .read_usage = pm_read_cpu_usage,
    };
}

static void refresh_usage(struct pm_polling *p, const struct pm_poll_config *config, uint64_t now)
{
    p->usage = config->read_usage();
    p->usage_due = now + config->usage_period;
}

/* Whether the thread lost its core to another process or the hypervisor for most of this delay. A
 * thread that slept does not qualify, since it may have been doing I/O. */
static bool was_preempted(struct pm_polling *p, const struct pm_poll_config *config, uint64_t delay,
                          uint64_t now)
{
    struct pm_cpu_usage before = p->usage;

    refresh_usage(p, config, now);
    int64_t away_ns = p->usage.wall_ns - before.wall_ns - (p->usage.cpu_ns - before.cpu_ns);
    return p->usage.sleeps >= 0 && p->usage.sleeps == before.sleeps &&
           (double)away_ns >= 0.75 * (double)delay * config->ns_per_tick;
}

/* Many counters step by 10 to 40 ns, so a short piece of work can read as less than the limit. The
 * mean of the last few gaps decides then, in which no gap counts for more than twice the limit. */
static struct pm_gap classify(struct pm_polling *p, const struct pm_poll_config *config,
                              uint64_t gap, bool interpreted)
{
    double ns = (double)(int64_t)gap * config->ns_per_tick / config->slowness;

    p->mean_gap_ns += ((ns < 2 * WORK_NS ? ns : 2 * WORK_NS) - p->mean_gap_ns) / GAPS_IN_MEAN;
    if (interpreted ? gap > config->interpreter
                    : gap > config->work || (ns > SPIN_NS && p->mean_gap_ns > WORK_NS))
        return (struct pm_gap){.work = gap};
    return (struct pm_gap){.idle = gap, .unclear = gap > config->spin ? gap : 0};
}

/* Without overflow, and quicker than an integer division is on older processors. */
static uint64_t scale(uint64_t value, uint64_t times, uint64_t over)
{
    return (int64_t)((double)(int64_t)value * (double)(int64_t)times /
                     (double)(int64_t)(over + !over));
}

static void restart_series(struct pm_polling *p)
{
    p->series.polls = p->series.ticks = p->series.waited = 0;
}

/* At most half the series so far, so that a short series is timed poll by poll. The size varies, so
 * that the measured gap does not fall in step with the program's loop. */
static uint32_t choose_batch(const struct pm_polling *p, const struct pm_poll_config *config,
                             uint64_t now)
{
    uint64_t most = pm_least(p->series.polls / 2, BATCH_MAX);

    if (most < 2 || now < p->exact_until || config->time_every_poll)
        return 1;
    most = pm_least(
        most, 1 + scale(config->outlier / BATCHES_PER_OUTLIER, p->series.polls, p->series.ticks));
    return most - (pm_hash_index(now ^ p->series.ticks << 7, BATCH_MAX) * most / BATCH_MAX) / 2;
}

static uint64_t end_gap(struct pm_polling *p, const struct pm_poll_config *config,
                        struct pm_lane *lane, uint64_t now, uint64_t gap, bool interpreted)
{
    uint64_t span = pm_excess(now, p->since);

    gap = pm_least(pm_excess(gap, config->own_share), span);
    p->gap = classify(p, config, gap, interpreted);
    if (gap > config->outlier && was_preempted(p, config, gap, now) && p->spinning)
        p->gap = (struct pm_gap){.idle = gap};
    uint64_t waited = span - p->gap.work;

    p->was_spinning = p->spinning;
    p->spinning = !p->gap.work;
    p->series.ticks += span;
    p->series.waited += waited;
    if (gap > config->outlier)
        restart_series(p);
    lane->gaps.work += p->gap.work;
    lane->gaps.idle += p->gap.idle;
    lane->gaps.unclear += p->gap.unclear;
    return waited;
}

uint64_t pm_polling_begin_batch(struct pm_polling *p, const struct pm_poll_config *config,
                                struct pm_lane *lane, uint64_t now, uint64_t gap, bool interpreted)
{
    /* Chosen first: if a long gap made its batch smaller, it would stand for too few others. */
    uint32_t batch = choose_batch(p, config, now);
    uint64_t waited = p->state == PM_POLL_GAP ? end_gap(p, config, lane, now, gap, interpreted) : 0;

    if (!p->spinning) {
        PM_STORE(lane->polled, 0);
        PM_STORE(lane->polling_since, now);
    }
    p->state = PM_POLL_BATCH;
    p->since = now;
    p->last_batch = p->batch;
    p->left = p->batch = p->series.polls ? batch : 1;
    return waited;
}

static void time_every_poll_for(struct pm_polling *p, uint64_t now, uint64_t ticks)
{
    if (now + ticks > p->exact_until)
        p->exact_until = now + ticks;
}

static void add_allowance(struct pm_polling *p, const struct pm_poll_config *config, int64_t ticks)
{
    int64_t limit = BATCH_MAX * (int64_t)config->outlier, sum = p->allowance + ticks;

    p->allowance = sum > limit ? limit : sum < -limit ? -limit : sum;
}

/* A short break in a spin may be an interrupt. Breaks are work only while they take more than the
 * allowance that the spin builds up. Returns the work. */
static uint64_t beyond_interrupts(struct pm_polling *p, const struct pm_poll_config *config,
                                  uint64_t ticks)
{
    add_allowance(p, config, -(int64_t)ticks);
    return p->allowance < 0 ? pm_least(ticks, (uint64_t)-p->allowance) : 0;
}

/* A rare long gap stands for more work than one batch holds, so the rest is carried over. */
static uint64_t take_work(struct pm_polling *p, const struct pm_poll_config *config, uint64_t polls,
                          uint64_t span)
{
    /* A rare break stands for half the batch on either side, which differ while a series grows. */
    uint64_t gaps = p->was_spinning ? (p->last_batch + p->batch) / 2 : polls;
    uint64_t shown = (gaps - 1) * p->gap.work;

    if (p->spinning)
        add_allowance(p, config, (int64_t)(span / INTERRUPTS));
    p->owed += p->was_spinning ? beyond_interrupts(p, config, shown) : shown;
    p->owed = pm_least(p->owed, BATCH_MAX * config->outlier);
    uint64_t work = pm_least(p->owed, span);
    p->owed -= work;
    return work;
}

/* The waiting in a batch of several polls that took `span`. */
static uint64_t estimate(struct pm_polling *p, const struct pm_poll_config *config, uint64_t polls,
                         uint64_t span, uint64_t now, enum pm_batch_end end)
{
    uint64_t usual = pm_least(span, scale(polls, p->series.waited, p->series.polls));

    if (end == PM_OTHER_CALL) /* any amount of work may lie before that call */
        return usual;
    if (span - usual > config->outlier) {
        if (was_preempted(p, config, span - usual, now))
            return scale(span, p->series.waited, p->series.ticks);
        /* Long work or a slow poll. Take it for work, and look out for slow polls for a while. */
        time_every_poll_for(p, now, AFTER_DOUBT * (span - usual));
        return p->spinning && span - usual < config->interrupt
                   ? span - beyond_interrupts(p, config, span - usual)
                   : usual;
    }
    return span - take_work(p, config, polls, span);
}

uint64_t pm_polling_end_batch(struct pm_polling *p, const struct pm_poll_config *config,
                              struct pm_lane *lane, uint64_t now, enum pm_batch_end end)
{
    uint64_t polls = p->batch - p->left, span = pm_excess(now, p->since), waited = span;

    if (p->batch > 1) {
        waited = estimate(p, config, polls, span, now, end);
        lane->gaps.work += end == PM_OTHER_CALL ? 0 : span - waited;
        lane->gaps.idle += pm_least((polls - 1) * p->gap.idle, waited);
        lane->gaps.unclear += pm_least((polls - 1) * p->gap.unclear, waited);
        lane->untimed_polls += polls - 1;
    } else if (span > config->outlier && !was_preempted(p, config, span, now)) {
        time_every_poll_for(p, now, AFTER_SLOW_POLL * span);
    }
    if (end != PM_POLL_FAILED) {
        pm_polling_stop(p, lane);
        return waited;
    }
    p->series.polls += polls;
    p->series.ticks += span;
    p->series.waited += waited;
    if (span > config->outlier)
        restart_series(p);
    if (p->spinning)
        PM_STORE(lane->polled, now);
    if (now >= p->usage_due)
        refresh_usage(p, config, now);
    p->state = PM_POLL_GAP;
    p->since = now;
    return waited;
}

void pm_polling_stop(struct pm_polling *p, struct pm_lane *lane)
{
    p->state = PM_POLL_IDLE;
    p->left = 0;
    p->spinning = false;
    restart_series(p);
    PM_STORE(lane->polled, 0);
}
