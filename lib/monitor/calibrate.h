/* Chooses the clock, and measures its rate and the monitor's own cost. */
#ifndef PM_CALIBRATE_H
#define PM_CALIBRATE_H

#include "lib/monitor/thread.h"

#pragma GCC visibility push(hidden)

/* Sets pm_rank.clock. The rate is measured from this moment on. */
void pm_clock_choose(void);

/* Sets the page's rate. The later it is called, the more exact that is. */
void pm_clock_calibrate(void);

/* What one reading takes, in ticks. */
uint64_t pm_clock_cost(void);

/* Times the wrappers' code around no call, and leaves no trace of it in the page. */
void pm_measure_own_cost(struct pm_thread *t);

#pragma GCC visibility pop

#endif
