/* Measures what the monitor's own code takes on this machine, by running it around no call. */
#ifndef PM_OWN_COST_H
#define PM_OWN_COST_H

#include "lib/monitor/count/thread.h"

/* Ticks for one reading of the clock. */
uint64_t pm_measure_clock(void);

/* Fills in the page's costs of a call, and returns what an empty gap between two polls measures.
 * `t` is the calling thread, which has counted nothing yet. */
double pm_measure_wrappers(struct pm_thread *t);

#endif
