#include "lib/model/suspension.h"

static const double SHORTEST_SPAN_NS = 5e7;

struct pm_suspension_edge pm_suspension_next_edge(const struct pm_suspension_edge *last,
                                                  uint64_t count,
                                                  const uint64_t ticks[PM_CLOCK_KINDS])
{
    struct pm_suspension_edge edge = *last;

    for (int clock = 0; clock < PM_CLOCK_KINDS; clock++) {
        uint64_t passed = pm_excess(ticks[clock], last->tick[clock]);
        edge.tick[clock] += passed;
        edge.total[clock] += count % 2 ? passed : 0;
    }
    return edge;
}

uint64_t pm_suspended_until(const struct pm_suspensions *log, enum pm_clock_kind clock,
                            uint64_t tick)
{
    uint64_t count = atomic_load_explicit(&log->count, memory_order_acquire), total = 0;
    /* One place of the ring is left out, since the writer may be filling it. */
    uint64_t oldest = pm_excess(count, PM_SUSPENSION_EDGES - 1);
    int kind = clock == PM_CLOCK_COUNTER ? PM_CLOCK_COUNTER : PM_CLOCK_MONOTONIC;

    while (count-- > oldest) {
        const struct pm_suspension_edge *edge = &log->ring[count % PM_SUSPENSION_EDGES];
        total = edge->total[kind];
        if (edge->tick[kind] <= tick)
            return count % 2 ? total : total + (tick - edge->tick[kind]);
    }
    return total;
}

uint64_t pm_suspended_between(const struct pm_suspensions *log, enum pm_clock_kind clock,
                              uint64_t from, uint64_t to)
{
    uint64_t before = pm_suspended_until(log, clock, from), span = pm_excess(to, from);
    uint64_t ticks = pm_excess(pm_suspended_until(log, clock, to), before);

    return pm_least(ticks, span); /* an edge may have come between the two readings */
}

uint64_t pm_suspended_in_span(const struct pm_suspensions *log, const struct pm_page *page,
                              uint64_t from, uint64_t to)
{
    if ((double)pm_excess(to, from) * page->ns_per_tick < SHORTEST_SPAN_NS)
        return 0;
    return pm_suspended_between(log, page->run.clock, from, to);
}

uint64_t pm_uncut_elapsed(const struct pm_suspensions *log, const struct pm_page *page,
                          uint64_t now)
{
    return page->elapsed & 1 ? pm_suspended_in_span(log, page, page->cut_until, now) : 0;
}

uint64_t pm_uncut_call(const struct pm_suspensions *log, const struct pm_page *page,
                       const struct pm_lane *lane, uint64_t now)
{
    uint64_t entered = lane->entered, from = entered + pm_excess(lane->cut_until, entered);

    return lane->mpi & 1 ? pm_suspended_in_span(log, page, from, now) : 0;
}

/* A running stopwatch loses time when its zero point moves on. */
uint64_t pm_cut_elapsed(const struct pm_suspensions *log, struct pm_page *page, uint64_t now)
{
    uint64_t from = page->cut_until, ticks = pm_suspended_in_span(log, page, from, now);

    /* The thread that moves `cut_until` is the one to cut that span. */
    if (now <= from || !atomic_compare_exchange_strong(&page->cut_until, &from, now))
        return 0;
    for (uint64_t watch = page->elapsed; ticks && watch & 1;)
        if (atomic_compare_exchange_weak(&page->elapsed, &watch, watch + 2 * ticks))
            return ticks;
    return 0;
}

void pm_cut_call(const struct pm_suspensions *log, const struct pm_page *page, struct pm_lane *lane,
                 uint64_t now)
{
    uint64_t ticks = pm_uncut_call(log, page, lane, now);

    if (!ticks)
        return;
    lane->cut_until = now;
    lane->mpi += 2 * ticks;
    lane->entered += ticks;
}

void pm_cut_totals(const struct pm_suspensions *log, const struct pm_page *page, uint64_t now,
                   int64_t totals[PM_TOTALS])
{
    const struct pm_lane *lead = &page->lanes[pm_page_lead(page)];
    uint64_t watch, elapsed, mpi;

    now = page->ended ? page->ended : now;
    do { /* again if another thread has just made the cut */
        watch = page->elapsed;
        elapsed = pm_excess(pm_watch_value(watch, now), pm_uncut_elapsed(log, page, now));
        mpi = pm_excess(pm_page_mpi(page, now), pm_uncut_call(log, page, lead, now));
    } while (page->elapsed != watch);
    totals[PM_TOTAL_ELAPSED] = (int64_t)elapsed;
    totals[PM_TOTAL_USEFUL] = (int64_t)pm_excess(elapsed, mpi);
}
