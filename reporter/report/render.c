/* The figures of the run as a whole and of its regions. */
#include "reporter/report/render.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/model/calls.h"
#include "reporter/base/values.h"
#include "reporter/report/outside.h"
#include "reporter/report/report.h"

/* Below this share of the run, waiting outside global collectives cannot show in two digits. */
static const double NEGLIGIBLE = 0.005;

const char *const pm_drop_paths[PM_DROPS] = {
    [PM_DROP_REGIONS] = "monitor.dropped.regions",
    [PM_DROP_REGION_NAMES] = "monitor.dropped.region_names",
    [PM_DROP_MESSAGE_SIZES] = "monitor.dropped.message_sizes",
    [PM_DROP_CALL_TIMES] = "monitor.dropped.call_times",
};

const struct pm_resource_info pm_resource_table[PM_RESOURCES] = {
    [PM_PEAK_MEMORY] = {"resources.peak_memory_bytes", 1},
    [PM_USER_TIME] = {"resources.user_s", 1e-6},
    [PM_SYSTEM_TIME] = {"resources.system_s", 1e-6},
    [PM_MINOR_FAULTS] = {"resources.minor_faults", 1},
    [PM_MAJOR_FAULTS] = {"resources.major_faults", 1},
    [PM_VOLUNTARY_SWITCHES] = {"resources.voluntary_switches", 1},
    [PM_INVOLUNTARY_SWITCHES] = {"resources.involuntary_switches", 1},
    [PM_CYCLES] = {"resources.cycles", 1},
    [PM_INSTRUCTIONS] = {"resources.instructions", 1},
    [PM_CACHE_MISSES] = {"resources.cache_misses", 1},
    [PM_INIT_FINALIZE_TIME] = {"resources.init_finalize_cpu_s", 1e-6},
    [PM_READ_BYTES] = {"resources.read_bytes", 1},
    [PM_WRITTEN_BYTES] = {"resources.written_bytes", 1},
    [PM_READS] = {"resources.read_calls", 1},
    [PM_WRITES] = {"resources.write_calls", 1},
    [PM_OTHERS_PREEMPTED] = {"resources.other_threads_preempted", 1},
    [PM_RUNNABLE_IN_MPI] = {"resources.runnable_in_mpi_s", 1e-6},
    [PM_OTHERS_CPU_TIME] = {"resources.other_threads_cpu_s", 1e-6},
    [PM_LONGEST_STRETCH] = {"resources.longest_stretch_s", 1e-6},
};

/* Takes over `name`. */
static json_t *render_region(const struct pm_region_sum *sum, json_t *name, double ideal)
{
    struct pm_metric_inputs in = pm_region_inputs(sum);
    json_t *useful =
        json_pack("{so so so si so}", "mean", pm_value_seconds(in.useful_mean), "min",
                  pm_value_seconds(sum->useful.min), "max", pm_value_seconds(sum->useful.max),
                  "max_rank", sum->useful.max_rank, "node_max", pm_value_seconds(sum->node_max));
    json_t *region = json_pack(
        "{so si so so so so s{so} sb sb}", "name", name, "ranks", sum->useful.ranks, "instances",
        pm_value_count(sum->instances), "elapsed_s", pm_value_seconds(sum->elapsed_max), "useful_s",
        useful, "ideal_s", pm_value_seconds(ideal), "openmp", "threads",
        pm_value_count(sum->threads), "open", !!(sum->flags & PM_REGION_OPEN), "misused",
        !!(sum->flags & PM_REGION_MISUSED));

#define PM_MEAN_TIME(name, path, description) pm_json_set(region, path, pm_value_seconds(in.name));
#include "lib/model/metrics.def"
    if (sum->threads == 0)
        pm_json_set(region, "openmp", json_null());
    pm_outside_set(region, &sum->outside, sum->useful.ranks);
    pm_report_set_efficiency(region);
    return region;
}

static int by_first_use(const void *a, const void *b)
{
    const struct pm_named_region *x = *(const void *const *)a, *y = *(const void *const *)b;
    return x->order != y->order ? (x->order > y->order ? 1 : -1) : strcmp(x->name, y->name);
}

json_t *pm_render_regions(const struct pm_region_sum *global,
                          const struct pm_summary_regions *named, double ideal)
{
    const void *sorted[PM_REGIONS];
    json_t *regions = json_pack("[o]", render_region(global, json_string("Global"), ideal));

    for (uint32_t i = 0; i < named->count; i++)
        sorted[i] = &named->region[i];
    qsort((void *)sorted, named->count, sizeof *sorted, by_first_use);
    for (uint32_t i = 0; i < named->count; i++) {
        const struct pm_named_region *region = sorted[i];
        json_t *name = *region->name ? PM_VALUE_TEXT(region->name) : json_string("");
        json_array_append_new(regions, render_region(&region->sum, name, NAN));
    }
    return regions;
}

static json_t *render_split(const struct pm_summary *summary)
{
    const struct pm_region_sum *global = &summary->totals.global;
    double elsewhere = global->mpi;

    if (isnan(pm_summary_ideal(summary)))
        return json_null();
    for (int i = 0; i < PM_CALLS_MAX; i++)
        elsewhere -= summary->syncs.time[i];
    bool bound = elsewhere >= NEGLIGIBLE * (global->useful.sum + global->mpi);
    bool exact = !bound && summary->syncs.kept == summary->syncs.seen;
    return json_pack("{ss sb sb so so}", "method", "collectives", "exact", exact, "bound", bound,
                     "collectives", pm_value_count(summary->syncs.seen), "sampled",
                     pm_value_count(summary->syncs.kept));
}

static json_t *render_time(const struct pm_summary_totals *totals, bool complete)
{
    const struct pm_region_sum *global = &totals->global;
    double finalize_wait =
        global->useful.ranks * global->elapsed_max - global->useful.sum - global->mpi;

    return json_pack("{so so so so so so so so so}", "useful_s",
                     pm_value_seconds(global->useful.sum), "mpi_s", pm_value_seconds(global->mpi),
                     "io_s", pm_value_seconds(totals->io), "polling_s",
                     pm_value_seconds(totals->polling), "polling_unclear_s",
                     pm_value_seconds(totals->polling_unclear), "work_between_polls_s",
                     pm_value_seconds(totals->polling_work), "other_threads_mpi_s",
                     pm_value_seconds(totals->other_threads), "finalize_wait_s",
                     pm_value_seconds(complete ? finalize_wait : 0), "unclassified_s",
                     pm_value_seconds(totals->unclassified));
}

static json_t *render_timeline(const struct pm_summary_totals *totals)
{
    double width = totals->longest / PM_BINS, metrics[PM_METRICS];
    bool measured = !isnan(totals->global.outside.of[PM_OUTSIDE_COMPUTING]);
    json_t *bins = json_array();

    for (int i = 0; i < PM_BINS; i++) {
        double mean = totals->bin_sum[i] / totals->global.useful.ranks;
        struct pm_metric_inputs inputs = pm_basic_inputs(width, mean, totals->bin_max[i]);
        double stalled = measured ? totals->bin_stalled[i] / totals->global.useful.ranks : NAN;
        inputs.outside.of[PM_OUTSIDE_COMPUTING] = mean - stalled;
        pm_metrics_compute(&inputs, metrics);
        json_array_append_new(
            bins,
            json_pack("{so so so so so so so}", "useful_mean_s", pm_value_seconds(mean),
                      "useful_max_s", pm_value_seconds(totals->bin_max[i]), "parallel",
                      pm_json_real(metrics[PM_PARALLEL]), "load_balance",
                      pm_json_real(metrics[PM_LOAD_BALANCE]), "communication",
                      pm_json_real(metrics[PM_COMMUNICATION]), "stalled_mean_s",
                      pm_value_seconds(stalled), "computing", pm_json_real(metrics[PM_COMPUTING])));
    }
    return json_pack("{so so}", "bin_s", pm_value_seconds(width), "bins", bins);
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

static void render_resources(json_t *report, const struct pm_spread spreads[PM_RESOURCES])
{
    const struct pm_spread *cycles = &spreads[PM_CYCLES], *instructions = &spreads[PM_INSTRUCTIONS];
    bool paired = cycles->ranks > 0 && instructions->ranks == cycles->ranks;

    for (int i = 0; i < PM_RESOURCES; i++)
        pm_json_set(report, pm_resource_table[i].path,
                    render_spread(&spreads[i], pm_resource_table[i].unit));
    pm_json_set(report, "resources.instructions_per_cycle",
                pm_json_real(paired ? instructions->sum / cycles->sum : NAN));
}

static void render_monitor(json_t *report, const struct pm_summary *summary)
{
    const struct pm_summary_totals *totals = &summary->totals;
    double overhead = totals->overhead / totals->global.useful.ranks;
    double share = fmax(fmin(overhead / totals->global.elapsed_max, 1), 0);

    pm_json_set(report, "monitor.overhead_s", pm_value_seconds(overhead));
    pm_json_set(report, "monitor.overhead", pm_json_real(share));
    pm_json_set(report, "monitor.untimed_polls", pm_value_count(totals->untimed_polls));
    pm_json_set(report, "monitor.dropped.call_sites",
                pm_value_count(totals->siteless_calls + summary->sites.dropped_calls));
    for (int i = 0; i < PM_DROPS; i++) {
        uint64_t in_merges = i == PM_DROP_REGIONS ? summary->regions.dropped : 0;
        pm_json_set(report, pm_drop_paths[i], pm_value_count(totals->dropped[i] + in_merges));
    }
}

static json_t *render_syncs(const struct pm_summary_syncs *syncs)
{
    json_t *times = json_array(), *sample = json_array();

    for (int call = 0; call < PM_CALLS; call++)
        if (syncs->time[call] > 0)
            json_array_append_new(
                times, json_pack("[so]", pm_call_name(call), pm_value_seconds(syncs->time[call])));
    for (const struct pm_sync_sum *sync = syncs->sync; sync < syncs->sync + syncs->kept; sync++)
        json_array_append_new(sample, json_pack("[sooo]", pm_call_name((int)sync->call),
                                                pm_value_seconds(sync->useful_max),
                                                pm_value_seconds(sync->duration_sum),
                                                pm_value_seconds(sync->duration_min)));
    return json_pack("{so so so so so}", "count", pm_value_count(syncs->seen),
                     "sampled_useful_max_s", pm_value_seconds(syncs->sampled_useful_max),
                     "tail_max_s", pm_value_seconds(syncs->tail_max), "times", times, "sample",
                     sample);
}

static json_t *render_quantile_bins(const struct pm_summary_totals *totals)
{
    json_t *bins = json_array();

    for (int i = 0; i < PM_QUANTILE_BINS; i++)
        if (totals->quantile_bins[i])
            json_array_append_new(bins, json_pack("[ii]", i, totals->quantile_bins[i] & INT32_MAX));
    return bins;
}

/* What a merge needs of a part's summary, and cannot read from the rest of its report. */
static void render_merge_data(json_t *report, const struct pm_summary *summary)
{
    const struct pm_summary_totals *totals = &summary->totals;

    json_object_del(report, PM_MERGE_DATA);
    if (totals->global.useful.ranks >= totals->run.world_size)
        return;
    if (totals->finished == totals->global.useful.ranks && !summary->syncs.mismatch)
        pm_json_set(report, "merge_data.collectives", render_syncs(&summary->syncs));
    if (totals->run.world_size > PM_RANK_ROWS)
        pm_json_set(report, "merge_data.useful_bins", render_quantile_bins(totals));
}

void pm_render_figures(json_t *report, const struct pm_summary *summary)
{
    const struct pm_summary_totals *totals = &summary->totals;

    json_object_set_new(report, "nodes", json_integer(totals->nodes));
    json_object_set_new(
        report, "regions",
        pm_render_regions(&totals->global, &summary->regions, pm_summary_ideal(summary)));
    json_object_set_new(report, "split", render_split(summary));
    json_object_set_new(report, "time",
                        render_time(totals, totals->finished == totals->run.world_size));
    pm_render_ranks(report, summary);
    pm_render_calls(report, summary);
    json_object_set_new(report, "timeline", render_timeline(totals));
    render_resources(report, totals->resources);
    render_monitor(report, summary);
    render_merge_data(report, summary);
}
