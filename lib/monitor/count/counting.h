/* Switches the counting of calls into pm_rank.page on and off. */
#ifndef PM_COUNTING_H
#define PM_COUNTING_H

#include <stdbool.h>

/* Makes the calling thread the initializing one, and measures the monitor's own cost. Returns false
 * if the clock is too slow to be read around every call. */
bool pm_counting_prepare(void);

/* Starts the rank's elapsed time. Calls are counted from now on. */
void pm_counting_start(void);

/* Cuts the time until the next call with `paused` false out of the run. Does nothing inside an MPI
 * call, or on any thread but the initializing one. */
void pm_counting_pause(bool paused);

/* Stops the elapsed time for good. No thread may be calling MPI. */
void pm_counting_stop(void);

/* After that, while MPI still works: completes the page. */
void pm_counting_finish(void);

/* Passes all calls through from now on, without touching the page. */
void pm_counting_disable(void);

#endif
