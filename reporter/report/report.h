/* A report as a Jansson tree: reading, completing, merging and showing it.
 *
 * report.schema.json describes the keys. Every function here copes with any report that
 * pm_report_validate accepts, in which all but a few keys may be absent. Reports that are
 * returned belong to the caller. Only the printers are not thread-safe: they set LC_CTYPE.
 */
#ifndef PM_REPORT_H
#define PM_REPORT_H

#include <jansson.h>
#include <stdio.h>

#include "lib/model/metrics.h"
#include "reporter/report/json.h"
#include "reporter/util/error.h"

struct pm_config;

enum {
    PM_REPORT_SCHEMA = 1,
    PM_REPORT_BYTES_MAX =
        4 << 20, /* that are read; twice what is ever written, for indented files */
    PM_REPORT_DEPTH_MAX = 32,
    PM_REPORT_VALUES_MAX = 400000, /* an object or an array counts as five */
};

/* The bands of a report that has none. */
#define PM_REPORT_GOOD 0.8
#define PM_REPORT_FAIR 0.6

/* Reads and validates a report. The message names the cause; pm_report_load's starts with the
 * path, where "-" is standard input. */
json_t *pm_report_load(const char *path, struct pm_error *error);
json_t *pm_report_parse(const char *bytes, size_t size, struct pm_error *error);

/* Holds a tree to the schema: required keys, types, ranges and lengths. */
int pm_report_validate(const json_t *report, struct pm_error *error);

/* The report as compact JSON that ends in a newline, to be freed. NULL if memory ran out. */
char *pm_report_dump(const json_t *report);

/* The region of the whole run. */
json_t *pm_report_global(const json_t *report);

/* How many of the run's ranks the report covers. */
double pm_report_covered(const json_t *report);

/* The elapsed time of all those ranks together, of which the shares of time are taken. */
double pm_report_rank_seconds(const json_t *report);

/* A new array of "peers.links" as objects with "from", "to", "bytes" and "messages". */
json_t *pm_report_links(const json_t *report);

/* One metric of a region, or NAN if it was not measured. */
double pm_report_efficiency(const json_t *region, enum pm_metric metric);

/* How well serialization and transfer are known. An estimate may err either way; with a bound,
 * serialization is at most and transfer at least its figure. */
enum pm_split { PM_SPLIT_UNKNOWN, PM_SPLIT_BOUND, PM_SPLIT_ESTIMATE, PM_SPLIT_EXACT };
enum pm_split pm_report_split(const json_t *report);

/* What a region's metrics follow from. Times that it lacks are worked back from its metrics. */
struct pm_metric_inputs pm_report_inputs(const json_t *region);

/* Fills a region's "efficiency" from its "elapsed_s", "useful_s", "ideal_s" and "openmp". */
void pm_report_set_efficiency(json_t *region);

/* "good", "fair" or "poor" by the report's bands, or "not measured" for NAN. */
const char *pm_report_band(const json_t *report, double efficiency);

/* Sets the cores, the core-hours and those lost, which is the cheap part of concluding. */
void pm_report_set_core_hours(json_t *report);

/* Adds what follows from the measurements: cores, core-hours, bands, verdict, link and advice.
 * Calling it again gives the same report. With a NULL `config`, the report keeps the bands and
 * the link that it has, and gets the default bands if it has none. */
void pm_report_conclude(json_t *report, const struct pm_config *config);

/* Merges an array of valid reports of one run, each a node's part or an earlier merge of other
 * nodes' parts. The order of the array does not matter, and the parts stay as they are. Of two
 * parts from one node, the more final and then the later one counts. The result is "complete" once
 * every rank is covered and has finished, else "partial" if any part is, else "running".
 * Conclude it afterwards. */
json_t *pm_report_merge(const json_t *parts, struct pm_error *error);

/* The metric table, in the order of the tree: [{"key", "label", "parent", "explanation"}, ...],
 * where "parent" is a key or null. */
json_t *pm_report_metric_table(void);

/* What a job prints at its end: the boxes of the whole run and of its longest regions, what its
 * profile and trace found, and the link. */
void pm_report_print_box(FILE *out, const json_t *report);

/* The same with every region, and with `full` every table as well. */
void pm_report_print_saved(FILE *out, const json_t *report, bool full);

#endif
