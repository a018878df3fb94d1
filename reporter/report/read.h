/* From a report back to the summary that it was rendered from, so that reports can be merged.
 *
 * The report must be valid, but may be of any release and come from anyone. The result is safe to
 * merge and to render. Rows that a summary has no place for are left out. */
#ifndef PM_READ_H
#define PM_READ_H

#include <jansson.h>

#include "lib/model/summary.h"

/* Adds a report's "regions", whose first is the whole run, to `global` and `named`. A region that
 * does not say how many ranks it has gets `ranks`, which is also the most that it can have. */
void pm_read_regions(const json_t *regions, int ranks, struct pm_region_sum *global,
                     struct pm_summary_regions *named);

/* The count, times and bytes of a row of "calls" or "sites". */
struct pm_call_sum pm_read_call_sum(const json_t *row);

/* Fills all of `summary` but its call sites and the names of its run, which a summary holds only as
 * paths and addresses. Returns how many rows of "calls" were left out as unknown. */
int pm_read_summary(const json_t *report, struct pm_summary *summary);

#endif
