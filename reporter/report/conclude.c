/* What follows from the measurements: core-hours, the verdict, the link and the advice. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "reporter/analysis/analysis.h"
#include "reporter/config/config.h"
#include "reporter/report/report.h"
#include "reporter/util/url.h"

static double cores_of(const json_t *report)
{
    double covered = pm_report_covered(report), tasks = pm_json_number(report, "ranks");
    double allocated = pm_json_number(report, "job.cores");

    if (!(allocated > 0))
        return covered * fmax(1, pm_json_number(pm_report_global(report), "openmp.threads"));
    /* With the wrong --mpi, each task is a run of its own, and has only its share of the cores. */
    if (tasks == 1)
        tasks = fmax(1, pm_json_number(report, "launcher_tasks"));
    return fmax(1, round(allocated * covered / tasks));
}

void pm_report_set_core_hours(json_t *report)
{
    json_t *regions = json_object_get(report, "regions"), *global = pm_report_global(report);
    double cores = cores_of(report), covered = pm_report_covered(report);

    for (size_t i = 0; i < json_array_size(regions); i++) {
        json_t *region = json_array_get(regions, i);
        double entered = i ? fmin(1, pm_json_number(region, "ranks") / covered) : 1;
        double hours = cores * entered * pm_json_number(region, "elapsed_s") / 3600;

        pm_json_set(region, "core_hours_lost",
                    pm_json_real(hours * (1 - pm_report_efficiency(region, PM_PARALLEL))));
    }
    pm_json_set(report, "cores", pm_json_count(cores));
    pm_json_set(report, "core_hours",
                pm_json_real(cores * pm_json_number(global, "elapsed_s") / 3600));
    pm_json_set(report, "core_hours_lost", pm_json_real(pm_json_number(global, "core_hours_lost")));
}

static bool is_worse(const json_t *region, enum pm_metric metric, enum pm_metric other)
{
    return pm_report_efficiency(region, metric) < pm_report_efficiency(region, other);
}

static const char *communication_loss(const json_t *report)
{
    const json_t *global = pm_report_global(report);
    double lost =
        (1 - pm_report_efficiency(global, PM_COMMUNICATION)) * pm_report_rank_seconds(report);

    if (pm_json_number(report, "time.io_s") > lost / 2)
        return "MPI-IO";
    if (is_worse(global, PM_SERIALIZATION, PM_TRANSFER))
        return "serialization";
    /* Where transfer is only a lower bound, the loss may be serialization all the same. */
    if (is_worse(global, PM_TRANSFER, PM_SERIALIZATION) &&
        pm_report_split(report) >= PM_SPLIT_ESTIMATE)
        return "data transfer";
    return "communication";
}

static const char *main_loss(const json_t *report)
{
    const json_t *global = pm_report_global(report);
    enum pm_metric worst = PM_COMMUNICATION;

    if (is_worse(global, PM_LOAD_BALANCE, worst))
        worst = PM_LOAD_BALANCE;
    if (is_worse(global, PM_OPENMP_PARALLEL, worst))
        return is_worse(global, PM_OPENMP_LOAD_BALANCE, PM_OPENMP_SERIAL) ? "thread imbalance"
                                                                          : "serial code";
    if (worst == PM_COMMUNICATION)
        return communication_loss(report);
    return is_worse(global, PM_LOAD_BALANCE_BETWEEN_NODES, PM_LOAD_BALANCE_IN_NODE)
               ? "node imbalance"
               : "load imbalance";
}

/* At most 76 characters: one line of the box. */
static json_t *verdict(const json_t *report)
{
    double parallel = pm_report_efficiency(pm_report_global(report), PM_PARALLEL);
    const char *band = pm_report_band(report, parallel);
    bool explain = parallel < 0.95;

    if (isnan(parallel))
        return json_string("No time was measured, so there is no verdict.");
    return json_sprintf("%c%s: %.0f%% of the time was useful work%s%s.", toupper(*band), band + 1,
                        round(100 * parallel), explain ? "; the main loss is " : "",
                        explain ? main_loss(report) : "");
}

static void set_url(json_t *report, const char *portal)
{
    const char *job = pm_json_text(report, "job.id");
    int length = strlen(portal);
    char base[2048];

    while (length && portal[length - 1] == '/')
        length--;
    snprintf(base, sizeof base, "%.*s/", length, portal);

    char *url =
        job ? pm_url_build(base, "job", job, "cluster", pm_json_text(report, "job.cluster"), NULL)
            : pm_url_build(base, "run", pm_json_text(report, "run_id"), NULL);
    pm_json_set(report, "url", json_string(url));
    free(url);
}

void pm_report_conclude(json_t *report, const struct pm_config *config)
{
    double good =
        config ? config->bands.good : pm_json_number_or(report, "bands.good", PM_REPORT_GOOD);
    double fair =
        config ? config->bands.fair : pm_json_number_or(report, "bands.fair", PM_REPORT_FAIR);

    pm_report_set_core_hours(report);
    pm_json_set(report, "bands", json_pack("{sf sf}", "good", good, "fair", fair));
    pm_json_set(report, "verdict", verdict(report));
    if (!json_object_get(report, "url"))
        pm_json_set(report, "url", json_null());
    if (config && config->portal.public_url)
        set_url(report, config->portal.public_url);
    pm_analyse(report, config);
}
