/* Decides how a report's metrics are presented: their bands, how certain they are, and which of
 * them are shown. Every view draws these decisions and makes none of its own. Thread-safe. */
#ifndef PM_RATING_H
#define PM_RATING_H

#include "reporter/report/report.h"

struct pm_config;

/* The lowest efficiencies that are still good, and still fair. */
struct pm_bands {
    double good, fair;
};

/* Those of `config`, else those of `report`, else the defaults. Either may be NULL. */
struct pm_bands pm_bands_of(const json_t *report, const struct pm_config *config);
json_t *pm_bands_json(struct pm_bands bands);

/* "good", "fair" or "poor". NULL if the efficiency was not measured, or not on all ranks: the
 * others may have done much better or worse. The second takes the rest from a report. */
const char *pm_band(struct pm_bands bands, double efficiency, bool all_ranks);
const char *pm_report_band(const json_t *report, double efficiency);

/* How well serialization and transfer are known. An estimate may err either way; with a bound,
 * serialization is at most and transfer at least its figure. */
enum pm_split { PM_SPLIT_UNKNOWN, PM_SPLIT_BOUND, PM_SPLIT_ESTIMATE, PM_SPLIT_EXACT };
enum pm_split pm_report_split(const json_t *report);

/* The metrics to show for a region, from top to bottom. */
struct pm_tree {
    int count;
    struct pm_tree_row {
        const struct pm_metric_info *metric, *parent; /* the nearest that is shown, or NULL */
        int depth;
        double value;
        const char *band;      /* or NULL */
        const char *certainty; /* "exact", "estimate", "at most", "at least" or NULL */
        double least, most;    /* of the true value; they differ only if it is a bound */
        const char *main_loss; /* the verdict's cause, in the row where it shows; else NULL */
    } rows[PM_METRICS];
};

/* Without `every_metric`, those that would say nothing new are left out. */
struct pm_tree pm_tree_of(const json_t *report, const json_t *region, bool every_metric);

/* A shallow copy of a report for the web page, with the decisions added as "band" and "view".
 * portal/openapi.yaml describes them under View. They are never stored. */
json_t *pm_report_for_page(const json_t *report);

#endif
