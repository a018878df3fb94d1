/* From a summary to the measured part of a report. */
#ifndef PM_RENDER_H
#define PM_RENDER_H

#include <jansson.h>

#include "lib/model/summary.h"
#include "reporter/symbols/namer.h"

/* The summary must hold a rank. With NULL `namer`, call sites have no names. */
json_t *pm_render_report(const struct pm_summary *summary, uint64_t run_id, struct pm_namer *namer);

/* Its "regions" and its "job". `ideal` is the whole run's time on an instant network, or NAN. */
json_t *pm_render_regions(const struct pm_region_sum *global,
                          const struct pm_summary_regions *named, double ideal);
json_t *pm_render_job(const struct pm_run_info *run);

/* Sets in `report` the figures that need neither the summary's call sites nor more of its run than
 * the world size. It reads no file and is thread-safe. */
void pm_render_figures(json_t *report, const struct pm_summary *summary);

/* Two groups of those figures. */
void pm_render_calls(json_t *report, const struct pm_summary *summary);
void pm_render_ranks(json_t *report, const struct pm_summary *summary);

/* Adds the count, times and bytes to the row of a call or call site, and returns the row. */
json_t *pm_render_call_sum(json_t *row, const struct pm_call_sum *sum);

/* Puts the rows of "sites" in their order. */
void pm_render_sort_sites(json_t *rows);

/* The names that a report has for the constants of a summary. */
extern const char *const pm_traffic_keys[PM_TRAFFIC_KINDS];
extern const char *const pm_rank_state_keys[PM_RANK_STATES];
extern const char *const pm_drop_paths[PM_DROPS];
extern const struct pm_resource_info {
    const char *path;
    double unit; /* of a summary's figure, in the report's units */
} pm_resource_table[PM_RESOURCES];

#endif
