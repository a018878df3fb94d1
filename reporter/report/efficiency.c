/* The figures that are read from a report in more than one place, and its metrics. */
#include <math.h>
#include <stdint.h>

#include "reporter/report/outside.h"
#include "reporter/report/report.h"

/* In a shorter run the CPU time is too coarse to tell anything. */
static const double CPU_TIME_STEP_S = 0.05;

const char *const pm_status_names[] = {"running", "partial", "complete", NULL};

enum pm_status pm_report_status(const json_t *report)
{
    enum pm_status status = PM_STATUS_COMPLETE;

    while (status > 0 && !pm_json_text_is(report, "status", pm_status_names[status]))
        status--;
    return status;
}

json_t *pm_report_global(const json_t *report)
{
    return json_array_get(json_object_get(report, "regions"), 0);
}

double pm_report_covered(const json_t *report)
{
    return pm_json_number_or(report, "coverage.ranks", pm_json_number_or(report, "ranks", 1));
}

bool pm_report_covers_all(const json_t *report)
{
    return !(pm_report_covered(report) < pm_json_number(report, "ranks"));
}

double pm_report_rank_seconds(const json_t *report)
{
    return pm_report_covered(report) * pm_json_number(pm_report_global(report), "elapsed_s");
}

double pm_report_cores_busy(const json_t *report)
{
    double seconds = pm_json_number_or(report, "resources.user_s.total", 0) +
                     pm_json_number_or(report, "resources.system_s.total", 0);
    double elapsed = pm_json_number(pm_report_global(report), "elapsed_s");

    return elapsed >= CPU_TIME_STEP_S ? fmin(seconds / elapsed, INT32_MAX) : 0;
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
        .threads = pm_json_number(region, "openmp.threads"),
        .outside = pm_outside_get(region),
#define PM_MEAN_TIME(name, path, description) .name = pm_json_number(region, path),
#include "lib/model/metrics.def"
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
