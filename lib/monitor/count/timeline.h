/* Records the rank's useful time at evenly spaced points of its run. When the page's room for them
 * runs out, every other one is dropped and the spacing doubles. */
#ifndef PM_TIMELINE_H
#define PM_TIMELINE_H

#include "lib/model/page.h"

/* The first spacing is the power of two above `ticks`. */
void pm_timeline_start(struct pm_page *page, uint64_t ticks);

/* Adds the points that are due, all of which lie in the lead's current call or stretch of work.
 * Returns the tick at which the next one is due. */
uint64_t pm_timeline_mark(struct pm_page *page, uint64_t now);

#endif
