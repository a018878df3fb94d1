/* A report as a Jansson tree: reading and writing it.
 *
 * schema.json describes the keys. Every function here copes with any report that
 * pm_report_validate accepts, in which all but a few keys may be absent. Reports that are
 * returned belong to the caller. All are thread-safe.
 */
#ifndef PM_REPORT_H
#define PM_REPORT_H

#include <jansson.h>
#include <stdio.h>

#include "lib/model/metrics.h"
#include "reporter/base/error.h"
#include "reporter/base/json.h"

enum {
    PM_REPORT_SCHEMA = 1,
    PM_REPORT_BYTES_MAX =
        4 << 20, /* that are read; twice what is ever written, for indented files */
    PM_REPORT_DEPTH_MAX = 32,
    PM_REPORT_VALUES_MAX = 400000, /* an object or an array counts as five */
};

/* The key of what a part has only so that it can be merged. Views leave it out. */
#define PM_MERGE_DATA "merge_data"

/* The portal stores these numbers. A later status takes the place of an earlier one. */
enum pm_status { PM_STATUS_RUNNING, PM_STATUS_PARTIAL, PM_STATUS_COMPLETE, PM_STATUSES };
extern const char *const pm_status_names[PM_STATUSES + 1]; /* ends with NULL */

/* Reads and validates a report. The message names the cause; pm_report_load's starts with the
 * path, where "-" is standard input. */
json_t *pm_report_load(const char *path, struct pm_error *error);
json_t *pm_report_parse(const char *bytes, size_t size, struct pm_error *error);

/* Holds a tree to the schema: required keys, types, ranges and lengths. */
int pm_report_validate(const json_t *report, struct pm_error *error);

/* The report as compact JSON that ends in a newline, to be freed. NULL if memory ran out. */
char *pm_report_dump(const json_t *report);

enum pm_status pm_report_status(const json_t *report);

/* The region of the whole run. */
json_t *pm_report_global(const json_t *report);

/* How many of the run's ranks the report covers. */
double pm_report_covered(const json_t *report);

/* Whether those are all. If not, its figures say nothing certain of the run as a whole. */
bool pm_report_covers_all(const json_t *report);

/* The elapsed time of the covered ranks together, of which the shares of time are taken. */
double pm_report_rank_seconds(const json_t *report);

/* The CPU time of the covered ranks over the elapsed time; 0 if it is not measured. */
double pm_report_cores_busy(const json_t *report);

/* A new array of "peers.links" as objects with "from", "to", "bytes" and "messages". */
json_t *pm_report_links(const json_t *report);

/* One metric of a region, or NAN if it was not measured. */
double pm_report_efficiency(const json_t *region, enum pm_metric metric);

/* What a region's metrics follow from. Times that it lacks are worked back from its metrics. */
struct pm_metric_inputs pm_report_inputs(const json_t *region);

/* Fills a region's "efficiency" from its times. */
void pm_report_set_efficiency(json_t *region);

#endif
