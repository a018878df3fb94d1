/* From a summary to the measured part of a report. */
#ifndef PM_RENDER_H
#define PM_RENDER_H

#include <jansson.h>

#include "lib/model/summary.h"
#include "reporter/finish/namer.h"

/* The summary must hold a rank. With NULL `namer`, call sites have no names. */
json_t *pm_render_report(const struct pm_summary *summary, uint64_t run_id, struct pm_namer *namer);

/* One of its "regions", which takes over `name`, and its "job". `ideal` may be NAN. */
json_t *pm_render_region(const struct pm_region_sum *sum, json_t *name, double ideal);
json_t *pm_render_job(const struct pm_run_info *run);

/* Its parts, each of which adds members to `report`. */
void pm_render_calls(json_t *report, const struct pm_summary *summary, struct pm_namer *namer);
void pm_render_ranks(json_t *report, const struct pm_summary *summary);

#endif
