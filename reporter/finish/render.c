#include "config.h"

#include "reporter/finish/render.h"

#include <errno.h>
#include <math.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/model/clock.h"
#include "reporter/finish/values.h"
#include "reporter/report/report.h"

/* Below this share of the run, waiting outside global collectives cannot show in two digits. */
static const double NEGLIGIBLE = 0.005;

json_t *pm_render_job(const struct pm_run_info *run)
{
    const struct passwd *user = getpwuid(geteuid());
    char restart[sizeof run->restart + 1] = "";

    memcpy(restart, run->restart, sizeof run->restart);
    return json_pack("{so so so so so so so so sn sn sn}", "cluster", PM_VALUE_TEXT(run->cluster),
                     "id", PM_VALUE_TEXT(run->job), "step", PM_VALUE_TEXT(run->step), "restart",
                     *run->job ? pm_value_count(strtoul(restart, NULL, 10)) : json_null(), "user",
                     pm_value_text(user ? user->pw_name : "", 64), "name",
                     PM_VALUE_TEXT(run->job_name), "account", PM_VALUE_TEXT(run->account),
                     "partition", PM_VALUE_TEXT(run->partition), "array_id", "array_task", "cores");
}

json_t *pm_render_region(const struct pm_region_sum *sum, json_t *name, double ideal)
{
    double ranks = sum->useful.ranks ? sum->useful.ranks : 1;
    json_t *useful =
        json_pack("{so so so si so}", "mean", pm_value_seconds(sum->useful.sum / ranks), "min",
                  pm_value_seconds(sum->useful.min), "max", pm_value_seconds(sum->useful.max),
                  "max_rank", sum->useful.max_rank, "node_max", pm_value_seconds(sum->node_max));
    json_t *openmp = sum->threads == 0
                         ? json_null()
                         : json_pack("{so so so}", "threads", pm_value_count(sum->threads),
                                     "useful_s", pm_value_seconds(sum->thread_useful / ranks),
                                     "offered_s", pm_value_seconds(sum->thread_offered / ranks));
    json_t *region = json_pack(
        "{so si so so so so so so sb sb}", "name", name, "ranks", sum->useful.ranks, "instances",
        pm_value_count(sum->instances), "elapsed_s", pm_value_seconds(sum->elapsed_max), "useful_s",
        useful, "mpi_s", pm_value_seconds((sum->elapsed_sum - sum->useful.sum) / ranks), "ideal_s",
        pm_value_seconds(ideal), "openmp", openmp, "open", !!(sum->flags & PM_REGION_OPEN),
        "misused", !!(sum->flags & PM_REGION_MISUSED));

    pm_report_set_efficiency(region);
    return region;
}

static int by_first_use(const void *a, const void *b)
{
    const struct pm_region_sum *x = *(const void *const *)a, *y = *(const void *const *)b;
    return x->order != y->order ? (x->order > y->order ? 1 : -1) : strcmp(x->name, y->name);
}

static json_t *render_regions(const struct pm_summary *summary)
{
    const void *sorted[PM_REGIONS];
    uint32_t count = summary->regions.count;
    json_t *regions =
        json_pack("[o]", pm_render_region(&summary->totals.global, json_string("Global"),
                                          pm_summary_ideal(summary)));

    for (uint32_t i = 0; i < count; i++)
        sorted[i] = &summary->regions.region[i];
    qsort((void *)sorted, count, sizeof *sorted, by_first_use);
    for (uint32_t i = 0; i < count; i++) {
        const struct pm_region_sum *sum = sorted[i];
        json_array_append_new(regions, pm_render_region(sum, PM_VALUE_TEXT(sum->name), NAN));
    }
    return regions;
}

static json_t *render_split(const struct pm_summary *summary)
{
    const struct pm_region_sum *global = &summary->totals.global;
    double elsewhere = global->elapsed_sum - global->useful.sum;

    if (isnan(pm_summary_ideal(summary)))
        return json_null();
    for (int i = 0; i < PM_CALLS_MAX; i++)
        elsewhere -= summary->syncs.time[i];
    bool bound = elsewhere >= NEGLIGIBLE * global->elapsed_sum;
    bool exact = !bound && summary->syncs.kept == summary->syncs.seen;
    return json_pack("{ss sb sb so so}", "method", "collectives", "exact", exact, "bound", bound,
                     "collectives", pm_value_count(summary->syncs.seen), "sampled",
                     pm_value_count(summary->syncs.kept));
}

static json_t *render_time(const struct pm_summary_totals *totals, bool complete)
{
    const struct pm_region_sum *global = &totals->global;
    double finalize_wait = global->useful.ranks * global->elapsed_max - global->elapsed_sum;

    return json_pack("{so so so so so}", "useful_s", pm_value_seconds(global->useful.sum), "mpi_s",
                     pm_value_seconds(global->elapsed_sum - global->useful.sum), "io_s",
                     pm_value_seconds(totals->io), "polling_s", pm_value_seconds(totals->polling),
                     "finalize_wait_s", pm_value_seconds(complete ? finalize_wait : 0));
}

static json_t *render_timeline(const struct pm_summary_totals *totals)
{
    double width = totals->longest / PM_BINS, metrics[PM_METRICS];
    json_t *bins = json_array();

    for (int i = 0; i < PM_BINS; i++) {
        double mean = totals->bin_sum[i] / totals->global.useful.ranks;
        struct pm_metric_inputs inputs = {width, mean, totals->bin_max[i], NAN, NAN, NAN, NAN};
        pm_metrics_compute(&inputs, metrics);
        json_array_append_new(bins,
                              json_pack("{so so so so so}", "useful_mean_s", pm_value_seconds(mean),
                                        "useful_max_s", pm_value_seconds(totals->bin_max[i]),
                                        "parallel", pm_json_real(metrics[PM_PARALLEL]),
                                        "load_balance", pm_json_real(metrics[PM_LOAD_BALANCE]),
                                        "communication", pm_json_real(metrics[PM_COMMUNICATION])));
    }
    return json_pack("{so so}", "bin_s", pm_value_seconds(width), "bins", bins);
}

static const char *why_no_counters(int cause)
{
    switch (cause) {
    case ECANCELED:
        return "POPMETER_COUNTERS is off";
    case EACCES:
    case EPERM:
        return "perf_event_open is not allowed here (see kernel.perf_event_paranoid)";
    case ENOENT:
    case ENODEV:
    case ENOSYS:
    case EOPNOTSUPP:
        return "this machine offers no hardware counters";
    default:
        return cause ? strerror(cause) : "the counters had not been read yet";
    }
}

static json_t *render_spread(const struct pm_spread *spread, double unit)
{
    json_t *(*value)(double) = unit == 1 ? pm_json_count : pm_json_real;

    if (!spread->ranks)
        return json_null();
    return json_pack("{so so so so si}", "total", value(spread->sum * unit), "mean",
                     pm_json_real(spread->sum * unit / spread->ranks), "min",
                     value(spread->min * unit), "max", value(spread->max * unit), "max_rank",
                     spread->max_rank);
}

static json_t *render_resources(const struct pm_summary_totals *totals)
{
    static const char *const keys[PM_RESOURCES] = {
        "peak_memory_bytes",    "user_s",       "system_s",
        "minor_faults",         "major_faults", "voluntary_switches",
        "involuntary_switches", "cycles",       "instructions",
        "cache_misses"};
    const struct pm_spread *spreads = totals->resources;
    bool counted = spreads[PM_CYCLES].ranks > 0;
    json_t *resources = json_object();

    for (int i = 0; i < PM_RESOURCES; i++) {
        double unit = i == PM_USER_TIME || i == PM_SYSTEM_TIME ? 1e-6 : 1;
        json_object_set_new(resources, keys[i], render_spread(&spreads[i], unit));
    }
    bool paired = counted && spreads[PM_INSTRUCTIONS].ranks == spreads[PM_CYCLES].ranks;
    json_object_set_new(
        resources, "instructions_per_cycle",
        pm_json_real(paired ? spreads[PM_INSTRUCTIONS].sum / spreads[PM_CYCLES].sum : NAN));
    json_object_set_new(resources, "counters",
                        json_pack("{ss? ss ss?}", "scope", counted ? "whole_run" : NULL, "events",
                                  totals->run.software_counters ? "software" : "hardware", "reason",
                                  counted ? NULL : why_no_counters(totals->run.counters_errno)));
    return resources;
}

static json_t *render_monitor(const struct pm_summary *summary)
{
    const struct pm_summary_totals *totals = &summary->totals;
    double overhead = totals->overhead / totals->global.useful.ranks;
    double share = fmax(fmin(overhead / totals->global.elapsed_max, 1), 0);
    json_t *dropped =
        json_pack("{so so so so so}", "call_sites",
                  pm_value_count(totals->siteless_calls + summary->sites.dropped_calls), "regions",
                  pm_value_count(totals->dropped[PM_DROP_REGIONS] + summary->regions.dropped),
                  "region_names", pm_value_count(totals->dropped[PM_DROP_REGION_NAMES]),
                  "message_sizes", pm_value_count(totals->dropped[PM_DROP_MESSAGE_SIZES]),
                  "call_times", pm_value_count(totals->dropped[PM_DROP_CALL_TIMES]));

    return json_pack("{so so ss so so}", "overhead_s", pm_value_seconds(overhead), "overhead",
                     pm_json_real(share), "clock",
                     totals->run.clock == PM_CLOCK_COUNTER ? "cycle counter" : "clock_gettime",
                     "untimed_polls", pm_value_count(totals->untimed_polls), "dropped", dropped);
}

json_t *pm_render_report(const struct pm_summary *summary, uint64_t run_id, struct pm_namer *namer)
{
    const struct pm_summary_totals *totals = &summary->totals;
    const struct pm_run_info *run = &totals->run;
    bool complete = totals->finished == run->world_size;
    const char *status = complete ? "complete" : totals->running ? "running" : "partial";
    json_t *report = json_pack(
        "{si ss so ss so so so so si si so sb so so so so}", "schema", PM_REPORT_SCHEMA, "version",
        PACKAGE_VERSION, "run_id", json_sprintf("%016lx", run_id), "status", status,
        "started_unix_s", pm_value_seconds((double)run->started_ns * 1e-9), "written_unix_s",
        pm_value_seconds((double)pm_clock_ns(CLOCK_REALTIME) * 1e-9), "executable",
        PM_VALUE_TEXT(run->executable), "mpi", PM_VALUE_TEXT(run->mpi), "ranks", run->world_size,
        "nodes", totals->nodes, "launcher_tasks",
        run->launcher_tasks > 0 ? json_integer(run->launcher_tasks) : json_null(), "spawned",
        !!run->spawned, "job", pm_render_job(run), "regions", render_regions(summary), "split",
        render_split(summary), "time", render_time(totals, complete));

    json_object_set_new(report, "launcher", PM_VALUE_TEXT(run->launcher));
    pm_render_ranks(report, summary);
    pm_render_calls(report, summary, namer);
    json_object_set_new(report, "timeline", render_timeline(totals));
    json_object_set_new(report, "resources", render_resources(totals));
    json_object_set_new(report, "monitor", render_monitor(summary));
    return report;
}
