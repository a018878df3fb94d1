/* The clocks of everything outside the job, in seconds. */
#ifndef PM_SECONDS_H
#define PM_SECONDS_H

#include "lib/model/clock.h"

static inline double pm_clock_seconds(clockid_t clock)
{
    return (double)pm_clock_ns(clock) * 1e-9;
}

/* Every deadline is a time on this clock. */
static inline double pm_monotonic_seconds(void)
{
    return pm_clock_seconds(CLOCK_MONOTONIC);
}

/* The timeout that makes poll(2) wait until `deadline`, which may be past or INFINITY. */
static inline int pm_milliseconds_until(double deadline)
{
    double left = 1e3 * (deadline - pm_monotonic_seconds());

    return left <= 0 ? 0 : left < 1e9 ? (int)left + 1 : (int)1e9;
}

#endif
