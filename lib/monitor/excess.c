#include "config.h"

#include "lib/monitor/excess.h"

#include <sys/resource.h>

#include "lib/monitor/monitor.h"

enum {
    SHORTEST_CLASS_NS = 200,
    SLOW_POLLS_MAX = 100,
    SLIGHT_NS = 100000,
    FORGIVEN_NS = 500000,
    CHECK_EVERY_NS = 4000000,
};

static uint64_t shortest_class, slight, forgiven_max, check_every;

void pm_excess_start(void)
{
    shortest_class = pm_ticks(SHORTEST_CLASS_NS) + 1;
    slight = pm_ticks(SLIGHT_NS);
    forgiven_max = pm_ticks(FORGIVEN_NS);
    check_every = pm_ticks(CHECK_EVERY_NS);
}

static int class_of(uint64_t ticks)
{
    return 63 - __builtin_clzll(ticks / shortest_class | 1);
}

void pm_evidence_slow_poll(struct pm_evidence *e, uint64_t ticks, int untimed)
{
    int c = class_of(ticks);

    if (c < PM_SLOW_CLASSES)
        e->slow[c] = e->slow[c] + untimed < SLOW_POLLS_MAX ? e->slow[c] + untimed : SLOW_POLLS_MAX;
}

/* An excess is shorter than the poll that caused it, so it may lie in the class below. */
static bool take_slow_poll(struct pm_evidence *e, uint64_t excess)
{
    for (int first = class_of(excess), c = first; c < PM_SLOW_CLASSES && c <= first + 1; c++) {
        if (e->slow[c]) {
            e->slow[c]--;
            return true;
        }
    }
    return false;
}

void pm_evidence_refresh(struct pm_evidence *e, uint64_t now)
{
    struct rusage usage;

    /* First, since the scheduler likes to take the core on the way out of the other two. */
    e->wall_ns = pm_clock_ns(CLOCK_MONOTONIC);
    e->sleeps = getrusage(RUSAGE_THREAD, &usage) == 0 ? usage.ru_nvcsw : -1;
    e->cpu_ns = pm_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    e->check_due = now + check_every;
}

/* A thread that slept may have been doing I/O. */
bool pm_was_stolen(struct pm_evidence *e, uint64_t excess, uint64_t now)
{
    if (excess <= slight)
        return false;
    struct pm_evidence before = *e;

    pm_evidence_refresh(e, now);
    int64_t away_ns = e->wall_ns - before.wall_ns - (e->cpu_ns - before.cpu_ns);
    uint64_t away = away_ns > 0 ? pm_ticks((double)away_ns) : 0;

    /* The switch itself is charged to the thread, and is slow in a virtual machine. */
    return e->sleeps >= 0 && e->sleeps == before.sleeps && away >= excess / 2 &&
           away + away / 16 + slight >= excess;
}

enum pm_excess pm_excess_explain(struct pm_evidence *e, uint64_t excess)
{
    if (excess > slight)
        return PM_EXCESS_UNKNOWN;
    if (take_slow_poll(e, excess))
        return PM_EXCESS_SLOW_POLL;
    if (e->forgiven + excess > forgiven_max)
        return PM_EXCESS_UNKNOWN;
    e->forgiven += excess;
    return PM_EXCESS_SLIGHT;
}
