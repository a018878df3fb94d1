#include "lib/model/merge.h"

#include <string.h>

void pm_merge_spread(struct pm_spread *into, const struct pm_spread *from)
{
    if (!from->ranks)
        return;
    if (!into->ranks || from->max > into->max ||
        (from->max == into->max && from->max_rank < into->max_rank)) {
        into->max = from->max;
        into->max_rank = from->max_rank;
    }
    if (!into->ranks || from->min < into->min)
        into->min = from->min;
    into->sum += from->sum;
    /* A summary from outside may list one region many times. */
    if (__builtin_add_overflow(into->ranks, from->ranks, &into->ranks))
        into->ranks = INT32_MAX;
}

void pm_merge_call(struct pm_call_sum *into, const struct pm_call_sum *from)
{
    into->count += from->count;
    into->bytes += from->bytes;
    into->time += from->time;
    into->longest = pm_larger(into->longest, from->longest);
}

void pm_merge_region(struct pm_region_sum *into, const struct pm_region_sum *from)
{
    if (!into->useful.ranks && !into->flags) {
        *into = *from;
        return;
    }
    pm_merge_spread(&into->useful, &from->useful);
    into->elapsed_max = pm_larger(into->elapsed_max, from->elapsed_max);
    into->node_max = pm_larger(into->node_max, from->node_max);
#define PM_MEAN_TIME(name, ...) into->name += from->name;
#include "lib/model/metrics.def"
    pm_outside_add(&into->outside, &from->outside);
    into->instances += from->instances;
    into->threads = from->threads > into->threads ? from->threads : into->threads;
    into->flags |= from->flags;
}

void pm_merge_row(struct pm_rank_row *into, const struct pm_rank_row *from)
{
    if (!into->useful.ranks) {
        *into = *from;
        return;
    }
    pm_merge_spread(&into->useful, &from->useful);
    into->mpi += from->mpi;
    pm_outside_add(&into->outside, &from->outside);
    into->io += from->io;
}

void pm_merge_sync(struct pm_sync_sum *into, const struct pm_sync_sum *from, bool first)
{
    if (first || from->duration_min < into->duration_min)
        into->duration_min = from->duration_min;
    if (from->useful_max > into->useful_max)
        into->useful_max = from->useful_max;
    into->duration_sum += from->duration_sum;
    into->call = from->call;
}

void pm_merge_run(struct pm_summary_totals *into, const struct pm_run_info *run, int rank,
                  const char *host)
{
    int64_t earliest = into->nodes && into->run.started_ns < run->started_ns ? into->run.started_ns
                                                                             : run->started_ns;
    if (!into->nodes || rank < into->lowest_rank) {
        into->run = *run;
        into->lowest_rank = rank;
        memcpy(into->lowest_host, host, PM_HOST);
    }
    into->run.started_ns = earliest;
}

static void join_nodes(struct pm_node_row *into, const struct pm_node_row *from)
{
    struct pm_node_row joined = from->first_rank < into->first_rank ? *from : *into;

    joined.ranks = into->ranks + from->ranks;
    joined.nodes = into->nodes + from->nodes;
    joined.useful = into->useful + from->useful;
    joined.mpi = into->mpi + from->mpi;
    joined.outside = into->outside;
    pm_outside_add(&joined.outside, &from->outside);
    *into = joined;
}

static uint32_t group_of(const struct pm_summary_totals *totals, const struct pm_node_row *node)
{
    return (uint32_t)node->first_rank >> totals->node_shift;
}

static void widen_node_rows(struct pm_summary_totals *totals)
{
    struct pm_node_row *rows = totals->node_row;
    uint32_t kept = 0;

    totals->node_shift++;
    for (uint32_t i = 0; i < totals->node_rows; i++) {
        if (kept && group_of(totals, &rows[kept - 1]) == group_of(totals, &rows[i]))
            join_nodes(&rows[kept - 1], &rows[i]);
        else
            rows[kept++] = rows[i];
    }
    totals->node_rows = kept;
}

void pm_merge_node(struct pm_summary_totals *into, const struct pm_node_row *node)
{
    struct pm_node_row *rows = into->node_row;

    for (;; widen_node_rows(into)) {
        uint32_t at = into->node_rows;
        while (at > 0 && group_of(into, &rows[at - 1]) > group_of(into, node))
            at--;
        if (at > 0 && group_of(into, &rows[at - 1]) == group_of(into, node)) {
            join_nodes(&rows[at - 1], node);
            return;
        }
        if (into->node_rows < PM_NODE_ROWS) {
            memmove(&rows[at + 1], &rows[at], (into->node_rows++ - at) * sizeof *rows);
            rows[at] = *node;
            return;
        }
    }
}

/* `sign` is 1 to keep the largest and -1 to keep the smallest. */
static void keep_extreme(struct pm_outlier *list, int count, const struct pm_outlier *rank,
                         int sign)
{
    int at = count;

    for (; at > 0; at--) {
        double lead = sign * (rank->useful - list[at - 1].useful);
        if (lead < 0 || (lead == 0 && rank->rank > list[at - 1].rank))
            break;
        if (at < PM_OUTLIERS)
            list[at] = list[at - 1];
    }
    if (at < PM_OUTLIERS)
        list[at] = *rank;
}

void pm_merge_outliers(struct pm_summary_totals *into, const struct pm_outlier *slow,
                       const struct pm_outlier *fast)
{
    keep_extreme(into->slowest, into->outliers, slow, 1);
    keep_extreme(into->fastest, into->outliers, fast, -1);
    into->outliers += into->outliers < PM_OUTLIERS;
}

void pm_merge_module(struct pm_summary_sites *into, const char *path)
{
    for (uint32_t i = 0; i < into->modules; i++)
        if (strncmp(into->module[i], path, PM_PATH - 1) == 0)
            return;
    if (into->modules < PM_MODULES)
        memcpy(into->module[into->modules++], path, strnlen(path, PM_PATH - 1));
}

static int compare_sites(const struct pm_site_sum *a, const struct pm_site_sum *b)
{
    if (a->module != b->module)
        return a->module < b->module ? -1 : 1;
    if (a->offset != b->offset)
        return a->offset < b->offset ? -1 : 1;
    return (int)a->call - (int)b->call;
}

/* Makes room by dropping the site with the least time, if `site` has more. */
static bool evict_for(struct pm_summary_sites *sites, const struct pm_site_sum *site, uint32_t *at)
{
    uint32_t least = 0;

    for (uint32_t i = 1; i < PM_SITES; i++)
        if (sites->site[i].sum.time < sites->site[least].sum.time)
            least = i;
    bool evict = sites->site[least].sum.time < site->sum.time;
    sites->dropped_calls += evict ? sites->site[least].sum.count : site->sum.count;
    if (evict) {
        memmove(&sites->site[least], &sites->site[least + 1],
                (--sites->sites - least) * sizeof *site);
        *at -= least < *at;
    }
    return evict;
}

void pm_merge_site(struct pm_summary_sites *into, const struct pm_site_sum *site)
{
    uint32_t low = 0, high = into->sites;

    while (low < high) {
        uint32_t middle = (low + high) / 2;
        int order = compare_sites(&into->site[middle], site);
        if (order == 0) {
            into->site[middle].ranks += site->ranks;
            into->site[middle].standing += site->standing;
            pm_merge_call(&into->site[middle].sum, &site->sum);
            return;
        }
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    if (into->sites == PM_SITES && !evict_for(into, site, &low))
        return;
    memmove(&into->site[low + 1], &into->site[low], (into->sites++ - low) * sizeof *site);
    into->site[low] = *site;
}

int pm_merge_named_region(struct pm_summary_regions *into, const struct pm_named_region *region,
                          uint32_t hint)
{
    uint32_t at = into->count;

    for (uint32_t i = 0; i < into->count && at == into->count; i++) {
        const struct pm_named_region *held = &into->region[(hint + i) % into->count];
        if (held->hash == region->hash && strcmp(held->name, region->name) == 0)
            at = (hint + i) % into->count;
    }
    if (at == PM_REGIONS) {
        into->dropped++;
        return -1;
    }
    if (at == into->count)
        into->region[into->count++] = *region;
    else
        pm_merge_region(&into->region[at].sum, &region->sum);
    if (region->order < into->region[at].order)
        into->region[at].order = region->order;
    return (int)at;
}

static void add_counts(uint64_t *into, const uint64_t *from, size_t count)
{
    for (size_t i = 0; i < count; i++)
        into[i] += from[i];
}

static void merge_totals(void *into_part, const void *from_part)
{
    struct pm_summary_totals *into = into_part;
    const struct pm_summary_totals *from = from_part;

    if (!from->nodes)
        return;
    pm_merge_scaled(into, from);
    pm_merge_run(into, &from->run, from->lowest_rank, from->lowest_host);
    into->nodes += from->nodes;
    into->finished += from->finished;
    into->running += from->running;
    pm_merge_region(&into->global, &from->global);
    into->io += from->io;
    into->polling += from->polling;
    into->polling_unclear += from->polling_unclear;
    into->polling_work += from->polling_work;
    into->other_threads += from->other_threads;
    into->unclassified += from->unclassified;
    into->overhead += from->overhead;
    into->untimed_polls += from->untimed_polls;
    into->sent_bytes += from->sent_bytes;
    into->siteless_calls += from->siteless_calls;
    add_counts(into->dropped, from->dropped, PM_DROPS);
    for (int i = 0; i < PM_TRAFFIC_KINDS; i++)
        add_counts(into->sizes[i], from->sizes[i], PM_SIZE_BINS);
    for (int i = 0; i < PM_RESOURCES; i++)
        pm_merge_spread(&into->resources[i], &from->resources[i]);
    for (int i = 0; i < PM_CALLS_MAX; i++)
        pm_merge_call(&into->calls[i], &from->calls[i]);
    for (int i = 0; i < from->outliers; i++)
        pm_merge_outliers(into, &from->slowest[i], &from->fastest[i]);
    while (into->node_shift < from->node_shift)
        widen_node_rows(into);
    for (uint32_t i = 0; i < from->node_rows; i++)
        pm_merge_node(into, &from->node_row[i]);
}

static void merge_syncs(void *into_part, const void *from_part)
{
    struct pm_summary_syncs *into = into_part;
    const struct pm_summary_syncs *from = from_part;

    if (!from->ranks)
        return;
    if (!into->ranks) {
        *into = *from;
        return;
    }
    into->ranks += from->ranks;
    into->mismatch |= from->mismatch || into->seen != from->seen || into->kept != from->kept;
    into->sampled_useful_max = pm_larger(into->sampled_useful_max, from->sampled_useful_max);
    into->tail_max = pm_larger(into->tail_max, from->tail_max);
    for (int i = 0; i < PM_CALLS_MAX; i++)
        into->time[i] += from->time[i];
    for (uint32_t i = 0; i < from->kept; i++)
        pm_merge_sync(&into->sync[i], &from->sync[i], false);
}

static void merge_sites(void *into_part, const void *from_part)
{
    struct pm_summary_sites *into = into_part;
    const struct pm_summary_sites *from = from_part;

    into->dropped_calls += from->dropped_calls;
    for (uint32_t i = 0; i < from->modules; i++)
        pm_merge_module(into, from->module[i]);
    for (uint32_t i = 0; i < from->sites; i++)
        pm_merge_site(into, &from->site[i]);
}

static void merge_regions(void *into_part, const void *from_part)
{
    struct pm_summary_regions *into = into_part;
    const struct pm_summary_regions *from = from_part;

    into->dropped += from->dropped;
    for (uint32_t i = 0; i < from->count; i++)
        pm_merge_named_region(into, &from->region[i], i);
}

static void merge_rows(void *into_part, const void *from_part)
{
    struct pm_rank_row *into = into_part;
    const struct pm_rank_row *from = from_part;

    for (int i = 0; i < PM_RANK_ROWS; i++)
        if (from[i].useful.ranks)
            pm_merge_row(&into[i], &from[i]);
}

static void merge_links(void *into_part, const void *from_part)
{
    struct pm_link *into = into_part;
    const struct pm_link *from = from_part;

    for (int i = 0; i < PM_RANK_ROWS * PM_LINKS; i++)
        if (from[i].to)
            into[i] = from[i];
}

#define PART(member)                                                                               \
    {                                                                                              \
        offsetof(struct pm_summary, member), sizeof((struct pm_summary *)0)->member,               \
            merge_##member                                                                         \
    }

const struct pm_summary_part pm_summary_parts[PM_SUMMARY_PARTS] = {
    PART(totals), PART(syncs), PART(sites), PART(regions), PART(rows), PART(links),
};

void pm_summary_merge(struct pm_summary *into, const struct pm_summary *from)
{
    for (int i = 0; i < PM_SUMMARY_PARTS; i++) {
        size_t offset = pm_summary_parts[i].offset;
        pm_summary_parts[i].merge((char *)into + offset, (const char *)from + offset);
    }
}
