/* The figures that are read from a report in more than one place, and its metrics. */
#include <math.h>

#include "reporter/report/report.h"

json_t *pm_report_global(const json_t *report)
{
    return json_array_get(json_object_get(report, "regions"), 0);
}

double pm_report_covered(const json_t *report)
{
    return pm_json_number_or(report, "coverage.ranks", pm_json_number_or(report, "ranks", 1));
}

double pm_report_rank_seconds(const json_t *report)
{
    return pm_report_covered(report) * pm_json_number(pm_report_global(report), "elapsed_s");
}

json_t *pm_report_links(const json_t *report)
{
    const json_t *links = pm_json_get(report, "peers.links"), *link;
    json_t *rows = json_array();
    size_t index;

    json_array_foreach(links, index, link) json_array_append_new(
        rows,
        json_pack("{sO sO sO sO}", "from", json_array_get(link, 0), "to", json_array_get(link, 1),
                  "bytes", json_array_get(link, 2), "messages", json_array_get(link, 3)));
    return rows;
}

double pm_report_efficiency(const json_t *region, enum pm_metric metric)
{
    return pm_json_number(json_object_get(region, "efficiency"), pm_metric_table[metric].key);
}

enum pm_split pm_report_split(const json_t *report)
{
    const json_t *split = json_object_get(report, "split");

    if (!json_is_boolean(json_object_get(split, "exact")))
        return PM_SPLIT_UNKNOWN;
    if (pm_json_is_true(split, "exact"))
        return pm_json_number(split, "sampled") < pm_json_number(split, "collectives")
                   ? PM_SPLIT_ESTIMATE
                   : PM_SPLIT_EXACT;
    return pm_json_text_is(split, "method", "replay") ||
                   json_is_false(json_object_get(split, "bound"))
               ? PM_SPLIT_ESTIMATE
               : PM_SPLIT_BOUND;
}

struct pm_metric_inputs pm_report_inputs(const json_t *region)
{
    double elapsed = pm_json_number(region, "elapsed_s");

    return (struct pm_metric_inputs){
        .elapsed = elapsed,
        .useful_mean = pm_json_number_or(region, "useful_s.mean",
                                         elapsed * pm_report_efficiency(region, PM_PARALLEL)),
        .useful_max = pm_json_number_or(region, "useful_s.max",
                                        elapsed * pm_report_efficiency(region, PM_COMMUNICATION)),
        .node_useful_max = pm_json_number(region, "useful_s.node_max"),
        .ideal = pm_json_number(region, "ideal_s"),
        .thread_useful = pm_json_number(region, "openmp.useful_s"),
        .thread_offered = pm_json_number(region, "openmp.offered_s"),
    };
}

void pm_report_set_efficiency(json_t *region)
{
    const struct pm_metric_inputs inputs = pm_report_inputs(region);
    double values[PM_METRICS];
    json_t *efficiency = json_object();

    pm_metrics_compute(&inputs, values);
    for (int i = 0; i < PM_METRICS; i++)
        json_object_set_new(efficiency, pm_metric_table[i].key, pm_json_real(values[i]));
    json_object_set_new(region, "efficiency", efficiency);
}

const char *pm_report_band(const json_t *report, double efficiency)
{
    /* The word goes with the two digits that are shown beside it. */
    double shown = round(efficiency * 100) / 100;

    if (isnan(efficiency))
        return "not measured";
    if (shown >= pm_json_number_or(report, "bands.good", PM_REPORT_GOOD))
        return "good";
    return shown >= pm_json_number_or(report, "bands.fair", PM_REPORT_FAIR) ? "fair" : "poor";
}

json_t *pm_report_metric_table(void)
{
    json_t *table = json_array();

    for (int i = 0; i < PM_METRICS; i++) {
        const struct pm_metric_info *metric = &pm_metric_table[i];
        const char *parent = metric->parent < 0 ? NULL : pm_metric_table[metric->parent].key;

        json_array_append_new(table, json_pack("{ss ss ss? ss}", "key", metric->key, "label",
                                               metric->label, "parent", parent, "explanation",
                                               metric->explanation));
    }
    return table;
}
