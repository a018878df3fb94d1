/* The clock of deadlines and durations. */
#ifndef PM_PORTAL_CLOCK_H
#define PM_PORTAL_CLOCK_H

#include <time.h>

static inline double pm_clock_seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

#endif
