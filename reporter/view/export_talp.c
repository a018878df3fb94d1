/* A report with the keys of TALP's JSON output.
 *
 * TALP's format has no null, and TALP-Pages does arithmetic on every value. So what was not
 * measured is written as TALP writes it: 0 for a count or a time, 1 for an efficiency. */
#include "config.h"

#include <math.h>

#include "reporter/analysis/calls.h"
#include "reporter/base/text.h"
#include "reporter/report/report.h"
#include "reporter/view/export.h"

/* TALP-Pages picks its parser by how this starts, and all its releases since 3.5 know this one. */
#define TALP_VERSION "3.5.0+popmeter." PACKAGE_VERSION

static void set_count(json_t *object, const char *key, double count)
{
    json_object_set_new(object, key, pm_json_count(count > 0 ? count : 0));
}

static double threads_of(const json_t *region)
{
    return fmax(1, pm_json_number(region, "openmp.threads"));
}

static void set_counts(json_t *talp, const json_t *report, const json_t *region, double ranks)
{
    static const char *const unmeasured[] = {"numGpus", "numOmpParallels", "numOmpTasks",
                                             "numGpuRuntimeCalls"};
    const json_t *whole_run = region == pm_report_global(report) ? report : NULL;

    set_count(talp, "numCpus", ranks * threads_of(region));
    set_count(talp, "numOmpThreads", ranks * pm_json_number(region, "openmp.threads"));
    set_count(talp, "numMpiRanks", ranks);
    set_count(talp, "numNodes", fmin(ranks, pm_json_number(report, "nodes")));
    json_object_set_new(talp, "avgCpus", json_real(ranks * threads_of(region)));
    set_count(talp, "cycles", pm_json_number(whole_run, "resources.cycles.total"));
    set_count(talp, "instructions", pm_json_number(whole_run, "resources.instructions.total"));
    set_count(talp, "numMeasurements", pm_json_number_or(region, "instances", ranks));
    set_count(talp, "numMpiCalls", pm_calls_sum(whole_run, NULL, "count"));
    for (size_t i = 0; i < sizeof unmeasured / sizeof *unmeasured; i++)
        set_count(talp, unmeasured[i], 0);
}

/* TALP's times are nanoseconds, summed over the CPUs, but for the elapsed and normalized ones. */
static void set_times(json_t *talp, const json_t *region, double ranks)
{
    struct pm_metric_inputs in = pm_report_inputs(region);
    double threads = threads_of(region), all_cpus = 1e9 * ranks * threads;
    double mpi = pm_json_number_or(region, "mpi_s", in.elapsed - in.useful_mean);

    set_count(talp, "elapsedTime", 1e9 * in.elapsed);
    set_count(talp, "usefulTime",
              all_cpus * (isnan(in.thread_useful) ? in.useful_mean : in.thread_useful));
    set_count(talp, "mpiTime", 1e9 * ranks * mpi);
    set_count(talp, "mpiWorkerIdleTime", 1e9 * ranks * (threads - 1) * mpi);
    set_count(talp, "ompLoadImbalanceTime", all_cpus * (in.thread_offered - in.thread_useful));
    set_count(talp, "ompSchedulingTime", 0);
    /* TALP counts the workers that idle while their rank is in MPI as serialized, too. */
    set_count(talp, "ompSerializationTime",
              all_cpus * (in.useful_mean - in.thread_offered) + 1e9 * ranks * (threads - 1) * mpi);
    set_count(talp, "minMpiNormdProc", 1e9 * (in.elapsed - in.useful_max));
    set_count(talp, "minMpiNormdNode", 1e9 * (in.elapsed - in.node_useful_max));
}

static void set_efficiencies(json_t *talp, const json_t *region)
{
    static const struct {
        const char *key;
        enum pm_metric metric;
    } metrics[] = {{"parallelEfficiency", PM_PARALLEL},
                   {"mpiParallelEfficiency", PM_MPI_PARALLEL},
                   {"mpiCommunicationEfficiency", PM_COMMUNICATION},
                   {"mpiLoadBalance", PM_LOAD_BALANCE},
                   {"mpiLoadBalanceIn", PM_LOAD_BALANCE_IN_NODE},
                   {"mpiLoadBalanceOut", PM_LOAD_BALANCE_BETWEEN_NODES},
                   {"ompParallelEfficiency", PM_OPENMP_PARALLEL},
                   {"ompLoadBalance", PM_OPENMP_LOAD_BALANCE},
                   {"ompSerializationEfficiency", PM_OPENMP_SERIAL}};

    for (size_t i = 0; i < sizeof metrics / sizeof *metrics; i++) {
        double value = pm_report_efficiency(region, metrics[i].metric);

        if (isnan(value) && metrics[i].metric == PM_MPI_PARALLEL)
            value = pm_report_efficiency(region, PM_PARALLEL);
        json_object_set_new(talp, metrics[i].key, json_real(isnan(value) ? 1 : value));
    }
    json_object_set_new(talp, "ompSchedulingEfficiency", json_real(1));
    json_object_set_new(talp, "deviceOffloadEfficiency", json_real(1));
}

int pm_export_talp(FILE *out, const json_t *report, struct pm_error *error)
{
    const json_t *regions = json_object_get(report, "regions"), *region;
    double covered = pm_report_covered(report),
           cpus = covered * threads_of(pm_report_global(report));
    double written = pm_json_number(report, "written_unix_s");
    json_t *talp = json_pack("{ss}", "dlbVersion", TALP_VERSION), *application = json_object();
    size_t index;

    if (!isnan(written))
        pm_json_set(talp, "timestamp", json_string(pm_text_date(written, PM_DATE_ISO).text));
    pm_json_set(talp, "resources",
                json_pack("{so so so so si}", "numCpus", pm_json_count(cpus), "numAvailableCpus",
                          pm_json_count(pm_json_number_or(report, "cores", cpus)), "numNodes",
                          pm_json_count(pm_json_number(report, "nodes")), "numMpiRanks",
                          pm_json_count(covered), "numGpus", 0));
    json_array_foreach(regions, index, region)
    {
        double ranks = pm_json_number_or(region, "ranks", covered);
        json_t *entry = json_object();

        set_counts(entry, report, region, ranks);
        set_times(entry, region, ranks);
        set_efficiencies(entry, region);
        json_object_set_new(application, pm_json_text(region, "name"), entry);
    }
    pm_json_set(talp, "Application", application);

    int status = json_dumpf(talp, out, JSON_INDENT(2) | JSON_REAL_PRECISION(9));
    json_decref(talp);
    fputc('\n', out);
    return status < 0 ? pm_fail(error, "cannot write the report: %m") : 0;
}
