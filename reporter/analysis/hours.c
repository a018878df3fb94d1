#include "reporter/analysis/hours.h"

#include <math.h>

#include "reporter/analysis/cpus.h"
#include "reporter/analysis/placement.h"
#include "reporter/report/report.h"

double pm_report_cores_noted(const json_t *report)
{
    double tasks = pm_json_number(report, "ranks"), allocated = pm_json_number(report, "job.cores");

    if (!(allocated > 0))
        return NAN;
    /* With the wrong --mpi, each task is a run of its own, and has only its share of the cores. */
    if (tasks == 1)
        tasks = fmax(1, pm_json_number(report, "launcher_tasks"));
    return fmax(1, round(allocated * pm_report_covered(report) / tasks));
}

double pm_report_threads_busy(const json_t *report)
{
    const json_t *global = pm_report_global(report);
    double threads = pm_report_covered(report) * fmax(1, pm_json_number(global, "openmp.threads"));
    const json_t *rows = json_object_get(report, "per_rank");
    double listed = 0;

    for (size_t i = 0; i < json_array_size(rows); i++)
        listed += pm_json_number_or(json_array_get(rows, i), "threads", 0);
    /* Past the limit of the rows, threads that are not OpenMP's show only in the CPU time. */
    return fmax(fmax(threads, listed), round(pm_report_cores_busy(report)));
}

/* A job gets cores with its GPUs, whether or not it needs them. */
static const json_t *idle_cores(const json_t *report)
{
    return pm_json_text(report, "job.id") && !pm_json_is_true(report, "job.has_gpus")
               ? pm_placement_finding(report, "idle_cores")
               : NULL;
}

double pm_report_idle_share(const json_t *report)
{
    const json_t *idle = idle_cores(report);
    double share = pm_json_number(idle, "count") / pm_json_number(idle, "allocated");

    return share > 0 && share < 1 ? share : 0;
}

double pm_report_repeated_share(const json_t *report)
{
    double tasks = pm_json_number(report, "launcher_tasks");

    return pm_json_number(report, "ranks") == 1 && tasks > 1 && !pm_json_is_true(report, "spawned")
               ? 1 - 1 / tasks
               : 0;
}

double pm_region_work_share(const json_t *region)
{
    /* fmin gives 1 for NAN. */
    return pm_report_efficiency(region, PM_PARALLEL) *
           fmin(1, pm_report_efficiency(region, PM_COMPUTING));
}

static double used_share(const json_t *report)
{
    return (1 - pm_report_idle_share(report)) * (1 - pm_report_repeated_share(report));
}

double pm_report_work_share(const json_t *report)
{
    return used_share(report) * pm_region_work_share(pm_report_global(report));
}

/* The CPUs on which the ranks may run, or NAN. */
static double cpus_within_reach(const json_t *report)
{
    const json_t *nodes = json_object_get(report, "per_node");
    double total = json_array_size(nodes) ? 0 : NAN;

    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *row = json_array_get(nodes, i);
        struct pm_cpus cpus = pm_cpus_parse(pm_json_text(row, "cpus"));

        /* The other nodes of a group may have more. */
        if (!pm_cpus_count(&cpus) || pm_json_number(row, "count") > 1)
            return NAN;
        total += pm_cpus_count(&cpus);
    }
    return total;
}

static double cores_of(const json_t *report)
{
    double cores = pm_report_cores_noted(report);

    if (isnan(cores) && pm_report_idle_share(report) > 0)
        cores = pm_json_number(idle_cores(report), "allocated");
    if (!isnan(cores))
        return cores;
    double threads = pm_report_covered(report) *
                     fmax(1, pm_json_number(pm_report_global(report), "openmp.threads"));
    /* Threads that are not OpenMP's, or that the program has bound itself, show in the CPU time. */
    return fmax(fmin(threads, cpus_within_reach(report)), round(pm_report_cores_busy(report)));
}

void pm_report_set_core_hours(json_t *report)
{
    json_t *regions = json_object_get(report, "regions"), *global = pm_report_global(report);
    double cores = cores_of(report), covered = pm_report_covered(report), used = used_share(report);

    for (size_t i = 0; i < json_array_size(regions); i++) {
        json_t *region = json_array_get(regions, i);
        double entered = i ? fmin(1, pm_json_number(region, "ranks") / covered) : 1;
        double hours = cores * entered * pm_json_number(region, "elapsed_s") / 3600;

        pm_json_set(region, "core_hours_lost",
                    pm_json_real(hours * (1 - used * pm_region_work_share(region))));
    }
    pm_json_set(report, "cores", pm_json_count(cores));
    pm_json_set(report, "core_hours",
                pm_json_real(cores * pm_json_number(global, "elapsed_s") / 3600));
    pm_json_set(report, "core_hours_lost", pm_json_real(pm_json_number(global, "core_hours_lost")));
    pm_json_set(report, "work_share", pm_json_real(pm_report_work_share(report)));
}
