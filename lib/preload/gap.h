/* Measures the few nanoseconds between two polls, in the monitor or around a Fortran binding. */
#ifndef PM_GAP_H
#define PM_GAP_H

#include "lib/model/clock.h"
#include "lib/preload/inline.h"

struct pm_gap_readings {
    uint64_t before, began, ended;
    enum pm_clock_kind clock;
    bool wanted;
};

/* Reads twice, because what a reading costs changes with the load on the core. */
PM_INLINE void pm_gap_begin(struct pm_gap_readings *gap)
{
    enum pm_clock_kind clock = gap->clock;

    gap->before = pm_clock_read_in_order(clock);
    pm_drain_pipeline();
    gap->began = pm_clock_read_in_order(clock);
    pm_drain_pipeline();
}

/* Without the cost of the readings. `now` ends the gap if nothing has yet. */
PM_INLINE uint64_t pm_gap_ticks(const struct pm_gap_readings *gap, uint64_t now)
{
    uint64_t ended = gap->ended > gap->began ? gap->ended : now;

    return pm_excess(ended, gap->began + pm_excess(gap->began, gap->before));
}

#endif
