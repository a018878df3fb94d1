#include "reporter/report/read.h"

#include <math.h>
#include <string.h>

#include "lib/model/calls.h"
#include "lib/model/merge.h"
#include "reporter/report/outside.h"
#include "reporter/report/render.h"
#include "reporter/report/report.h"

static double figure(const json_t *object, const char *path)
{
    return pm_json_number_or(object, path, 0);
}

static double element(const json_t *array, size_t index)
{
    return json_number_value(json_array_get(array, index));
}

static uint64_t count_of(const json_t *value)
{
    return json_is_integer(value) ? (uint64_t)json_integer_value(value)
                                  : (uint64_t)fmin(json_number_value(value), 0x1p63);
}

static uint64_t count_at(const json_t *object, const char *path)
{
    return count_of(pm_json_get(object, path));
}

#define READ_TEXT(array, object, path)                                                             \
    snprintf(array, sizeof(array), "%s", pm_json_text_or(object, path, ""))

/* -1 if the name is NULL or unknown. */
static int index_of(const char *name, const char *const *names, int count)
{
    while (count-- > 0 && !(name && strcmp(name, names[count]) == 0))
        continue;
    return count;
}

static int call_named(const char *name)
{
    int call = PM_CALLS - 1;

    while (call >= 0 && !(name && strcmp(name, pm_call_name(call)) == 0))
        call--;
    return call;
}

static struct pm_region_sum region_sum(const json_t *region, int most_ranks)
{
    struct pm_metric_inputs in = pm_report_inputs(region);
    double ranks = fmin(pm_json_number_or(region, "ranks", most_ranks), most_ranks);
    double mean = fmax(in.useful_mean, 0), max = fmax(in.useful_max, mean);
    struct pm_region_sum sum = {
        .useful = {mean * ranks, pm_json_number_or(region, "useful_s.min", mean), max,
                   (int32_t)ranks, (int32_t)figure(region, "useful_s.max_rank")},
        .elapsed_max = in.elapsed,
        .node_max = fmax(in.node_useful_max, mean),
        .outside = pm_outside_times(in.outside, ranks),
        .instances = count_at(region, "instances"),
        .threads = count_at(region, "openmp.threads"),
        .flags = (pm_json_is_true(region, "open") ? PM_REGION_OPEN : 0) |
                 (pm_json_is_true(region, "misused") ? PM_REGION_MISUSED : 0),
    };

    if (isnan(in.mpi))
        in.mpi = fmax(in.elapsed - mean, 0);
    if (!sum.threads)
        in.thread_useful = in.thread_offered = mean;
#define PM_MEAN_TIME(name, ...) sum.name = in.name * ranks;
#include "lib/model/metrics.def"
    return sum;
}

void pm_read_regions(const json_t *regions, int ranks, struct pm_region_sum *global,
                     struct pm_summary_regions *named)
{
    const json_t *region;
    size_t index;

    json_array_foreach(regions, index, region)
    {
        struct pm_region_sum sum = region_sum(region, ranks);
        struct pm_named_region row =
            pm_named_region_of(pm_json_text_or(region, "name", ""), index - 1, &sum);

        if (index == 0)
            pm_merge_region(global, &sum);
        else
            pm_merge_named_region(named, &row, row.order);
    }
}

struct pm_call_sum pm_read_call_sum(const json_t *row)
{
    return (struct pm_call_sum){count_at(row, "count"), count_at(row, "bytes"),
                                figure(row, "time_s"), figure(row, "max_s")};
}

static int read_calls(const json_t *report, struct pm_summary_totals *totals)
{
    const json_t *calls = pm_json_get(report, "calls"), *row;
    const json_t *sizes = pm_json_get(report, "message_sizes");
    int unknown = 0;
    size_t index;

    json_array_foreach(calls, index, row)
    {
        struct pm_call_sum sum = pm_read_call_sum(row);
        int call = call_named(pm_json_text(row, "name"));

        if (call >= 0)
            pm_merge_call(&totals->calls[call], &sum);
        unknown += call < 0;
    }
    json_array_foreach(sizes, index, row)
    {
        int kind = index_of(pm_json_text(row, "kind"), pm_traffic_keys, PM_TRAFFIC_KINDS);
        uint64_t bytes = count_at(row, "min_bytes");

        if (kind >= 0 && bytes <= INT64_MAX)
            totals->sizes[kind][pm_size_bin((int64_t)bytes)] += count_at(row, "count");
    }
    return unknown;
}

/* Takes the row's share of the ranks that are `left`, so that no sum of ranks can overflow. */
static int take_ranks(const json_t *row, const char *path, int *left)
{
    int ranks = (int)fmin(pm_json_number_or(row, path, 1), *left);

    *left -= ranks;
    return ranks;
}

static void read_nodes(const json_t *rows, struct pm_summary_totals *totals)
{
    int left = totals->global.useful.ranks;

    for (size_t i = 0; i < json_array_size(rows) && left > 0; i++) {
        const json_t *row = json_array_get(rows, i);
        struct pm_node_row node = {.first_rank = (int32_t)figure(row, "first_rank"),
                                   .ranks = take_ranks(row, "ranks", &left)};

        node.nodes = (int32_t)fmin(pm_json_number_or(row, "count", 1), node.ranks);
        node.useful = figure(row, "useful_s") * node.ranks;
        node.mpi = figure(row, "mpi_s") * node.ranks;
        node.outside = pm_outside_times(pm_outside_get(row), node.ranks);
        READ_TEXT(node.host, row, "host");
        READ_TEXT(node.cpus, row, "cpus");
        READ_TEXT(node.allowed, row, "allowed_cpus");
        pm_merge_node(totals, &node);
    }
}

/* The first rank of the host's node, or -1. */
static int node_of(const struct pm_summary_totals *totals, const char *host)
{
    for (uint32_t i = 0; i < totals->node_rows; i++)
        if (strncmp(totals->node_row[i].host, host, PM_HOST - 1) == 0)
            return totals->node_row[i].first_rank;
    return -1;
}

static void count_in_quantiles(struct pm_summary_totals *totals, const json_t *bins,
                               const struct pm_rank_row *rows)
{
    for (size_t i = 0; i < json_array_size(bins); i++) {
        const json_t *pair = json_array_get(bins, i);
        totals->quantile_bins[(size_t)element(pair, 0) % PM_QUANTILE_BINS] = element(pair, 1);
    }
    /* Without the bins, the ranks of a group count with its mean. */
    for (int i = 0; i < PM_RANK_ROWS && !json_array_size(bins); i++)
        if (rows[i].useful.ranks)
            totals->quantile_bins[pm_quantile_bin(rows[i].useful.sum / rows[i].useful.ranks,
                                                  totals->longest)] += rows[i].useful.ranks;
}

static void read_ranks(const json_t *rows, struct pm_summary *summary)
{
    int world = summary->totals.run.world_size, left = summary->totals.global.useful.ranks;

    for (size_t i = 0; i < json_array_size(rows) && left > 0; i++) {
        const json_t *from = json_array_get(rows, i);
        int rank = (int)figure(from, "rank"), ranks = take_ranks(from, "count", &left);
        int state = index_of(pm_json_text(from, "state"), pm_rank_state_keys, PM_RANK_STATES);
        double useful = figure(from, "useful_s");
        struct pm_rank_row row = {
            .useful = {useful * ranks, pm_json_number_or(from, "useful_min_s", useful),
                       pm_json_number_or(from, "useful_max_s", useful), ranks, rank},
            .mpi = figure(from, "mpi_s") * ranks,
            .io = figure(from, "io_s") * ranks,
            .outside = pm_outside_times(pm_outside_get(from), ranks),
            .call_time = (float)figure(from, "call_s"),
            .node = node_of(&summary->totals, pm_json_text_or(from, "host", "")),
            .call = (int16_t)call_named(pm_json_text(from, "call")),
            .threads = (uint16_t)count_at(from, "threads"),
            .state = state < 0 ? PM_RANK_FINISHED : state,
        };

        READ_TEXT(row.cpus, from, "cpus");
        if (rank < world)
            pm_merge_row(&summary->rows[pm_rank_row_of(rank, world)], &row);
    }
}

static struct pm_outlier outlier(const json_t *row)
{
    struct pm_outlier rank = {(int32_t)figure(row, "rank"), "", figure(row, "useful_s"),
                              figure(row, "mpi_s"), pm_outside_get(row)};

    READ_TEXT(rank.host, row, "host");
    return rank;
}

static void read_outliers(const json_t *report, struct pm_summary_totals *totals)
{
    const json_t *slowest = pm_json_get(report, "slowest");
    const json_t *fastest = pm_json_get(report, "fastest");

    for (size_t i = 0; i < json_array_size(slowest) && i < json_array_size(fastest); i++) {
        struct pm_outlier slow = outlier(json_array_get(slowest, i));
        struct pm_outlier fast = outlier(json_array_get(fastest, i));
        pm_merge_outliers(totals, &slow, &fast);
    }
}

static void read_links(const json_t *links, struct pm_summary *summary)
{
    int world = summary->totals.run.world_size;
    uint8_t used[PM_RANK_ROWS] = {0};

    for (size_t i = 0; i < json_array_size(links) && world <= PM_RANK_ROWS; i++) {
        const json_t *link = json_array_get(links, i);
        int from = (int)element(link, 0), to = (int)element(link, 1);

        if (from < world && to < world && used[from] < PM_LINKS)
            summary->links[from][used[from]++] =
                (struct pm_link){to + 1, (uint32_t)fmin(element(link, 3), UINT32_MAX),
                                 count_of(json_array_get(link, 2))};
    }
}

static void read_totals(const json_t *report, struct pm_summary_totals *totals)
{
    const json_t *bins = pm_json_get(report, "timeline.bins");
    int ranks = totals->global.useful.ranks;

    totals->nodes = (int32_t)fmin(figure(report, "nodes"), ranks);
    totals->finished = (int32_t)pm_json_number_or(
        report, "coverage.finished", pm_report_status(report) == PM_STATUS_COMPLETE ? ranks : 0);
    totals->longest = totals->global.elapsed_max;
    totals->io = figure(report, "time.io_s");
    totals->polling = figure(report, "time.polling_s");
    totals->polling_unclear = figure(report, "time.polling_unclear_s");
    totals->polling_work = figure(report, "time.work_between_polls_s");
    totals->other_threads = figure(report, "time.other_threads_mpi_s");
    totals->unclassified = figure(report, "time.unclassified_s");
    totals->overhead = figure(report, "monitor.overhead_s") * ranks;
    totals->untimed_polls = count_at(report, "monitor.untimed_polls");
    totals->siteless_calls = count_at(report, "monitor.dropped.call_sites");
    totals->sent_bytes = count_at(report, "peers.bytes");
    for (int i = 0; i < PM_DROPS; i++)
        totals->dropped[i] = count_at(report, pm_drop_paths[i]);
    for (int i = 0; i < PM_BINS; i++) {
        totals->bin_sum[i] = figure(json_array_get(bins, i), "useful_mean_s") * ranks;
        totals->bin_stalled[i] = figure(json_array_get(bins, i), "stalled_mean_s") * ranks;
        totals->bin_max[i] = figure(json_array_get(bins, i), "useful_max_s");
    }
    for (int i = 0; i < PM_RESOURCES; i++) {
        const json_t *spread = pm_json_get(report, pm_resource_table[i].path);
        double unit = pm_resource_table[i].unit, total = figure(spread, "total");
        /* Ranks that were killed have no resources, and only the mean tells of the others. */
        double measured = fmax(fmin(round(total / figure(spread, "mean")), ranks), 1);

        if (json_is_object(spread))
            totals->resources[i] = (struct pm_spread){
                total / unit, figure(spread, "min") / unit, figure(spread, "max") / unit,
                (int32_t)measured, (int32_t)figure(spread, "max_rank")};
    }
}

/* Without a sample of the collectives, the run's serialization and transfer are not measured. */
static void read_syncs(const json_t *from, int ranks, struct pm_summary_syncs *syncs)
{
    const json_t *times = pm_json_get(from, "times"), *sample = pm_json_get(from, "sample"), *row;
    size_t index;

    syncs->ranks = ranks;
    syncs->seen = count_at(from, "count");
    syncs->sampled_useful_max = figure(from, "sampled_useful_max_s");
    syncs->tail_max = figure(from, "tail_max_s");
    json_array_foreach(times, index, row)
    {
        int call = call_named(json_string_value(json_array_get(row, 0)));
        if (call >= 0)
            syncs->time[call] = element(row, 1);
    }
    json_array_foreach(sample, index, row)
    {
        int call = call_named(json_string_value(json_array_get(row, 0)));
        if (call >= 0 && syncs->kept < PM_SYNCS)
            syncs->sync[syncs->kept++] = (struct pm_sync_sum){
                (float)element(row, 1), (float)element(row, 2), (float)element(row, 3), call};
    }
    syncs->mismatch = syncs->kept == 0 || syncs->kept != json_array_size(sample);
}

int pm_read_summary(const json_t *report, struct pm_summary *summary)
{
    struct pm_summary_totals *totals = &summary->totals;
    int ranks = (int)pm_report_covered(report);

    memset(summary, 0, sizeof *summary);
    totals->run.world_size = (int32_t)figure(report, "ranks");
    pm_read_regions(pm_json_get(report, "regions"), ranks, &totals->global, &summary->regions);
    totals->global.useful.ranks = ranks;
    read_totals(report, totals);
    read_nodes(pm_json_get(report, "per_node"), totals);
    read_ranks(pm_json_get(report, "per_rank"), summary);
    count_in_quantiles(totals, pm_json_get(report, "merge_data.useful_bins"), summary->rows);
    read_outliers(report, totals);
    read_links(pm_json_get(report, "peers.links"), summary);
    read_syncs(pm_json_get(report, "merge_data.collectives"), ranks, &summary->syncs);
    return read_calls(report, totals);
}
