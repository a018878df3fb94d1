/* From pages to a summary. Every count and index that a page holds is checked before use. */
#include "lib/model/summary.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "lib/model/hash.h"
#include "lib/model/merge.h"
#include "lib/model/reading.h"

_Static_assert(sizeof(struct pm_summary) <= sizeof(struct pm_page),
               "the monitor checks the file size limit for a page only");

/* A rank that calls MPI all the time has a reading that is younger than this. */
static const double READING_AGE_S = 0.01;

/* Sums over the ranks of the node, by the index of the region in the summary. */
struct node_sums {
    double useful[PM_REGIONS];
    int32_t ranks[PM_REGIONS];
};

int pm_rank_row_of(int rank, int world_size)
{
    return world_size <= PM_RANK_ROWS ? rank : (int)((int64_t)rank * PM_RANK_ROWS / world_size);
}

int pm_rank_row_start(int row, int world_size)
{
    if (world_size <= PM_RANK_ROWS)
        return row;
    return (int)(((int64_t)row * world_size + PM_RANK_ROWS - 1) / PM_RANK_ROWS);
}

double pm_quantile_span(double longest)
{
    double span = 0x1p-20;

    while (span <= longest && span < 0x1p40)
        span *= 2;
    return span;
}

int pm_quantile_bin(double useful, double longest)
{
    double bin = useful / pm_quantile_span(longest) * PM_QUANTILE_BINS;

    return bin >= 0 && bin < PM_QUANTILE_BINS ? (int)bin : PM_QUANTILE_BINS - 1;
}

static bool has_cpu(const uint64_t *mask, int cpu)
{
    return cpu < 64 * PM_CPU_WORDS && mask[cpu / 64] >> cpu % 64 & 1;
}

/* Empty if it does not fit. */
static void list_cpus(const uint64_t mask[PM_CPU_WORDS], char *list, size_t size)
{
    size_t length = 0;

    *list = 0;
    for (int cpu = 0; cpu < 64 * PM_CPU_WORDS && length < size; cpu++) {
        int from = cpu;
        if (!has_cpu(mask, cpu))
            continue;
        while (has_cpu(mask, cpu + 1))
            cpu++;
        const char *comma = length ? "," : "";
        length += from == cpu ? snprintf(list + length, size - length, "%s%d", comma, from)
                              : snprintf(list + length, size - length, "%s%d-%d", comma, from, cpu);
    }
    if (length >= size)
        *list = 0;
}

/* A reading may fall just after a region's end, so each part is held to the whole that it is of. */
static struct pm_outside outside_of(const struct pm_page *page, const int64_t totals[PM_TOTALS],
                                    double useful)
{
    uint32_t sources = page->activity.sources;
    struct pm_outside outside;
    double *of = outside.of;

    for (int i = 0; i < PM_ACTIVITY_TOTALS; i++)
        of[PM_OUTSIDE_BLOCKED + i] = pm_larger((double)totals[PM_TOTAL_ACTIVITY + i], 0) *
                                     (i < PM_ACTIVITY_FILE_BYTES ? page->ns_per_tick * 1e-9 : 1);
    of[PM_OUTSIDE_BLOCKED] = pm_smaller(of[PM_OUTSIDE_BLOCKED], useful);
    of[PM_OUTSIDE_RUNNABLE] = pm_smaller(of[PM_OUTSIDE_RUNNABLE], useful - of[PM_OUTSIDE_BLOCKED]);
    of[PM_OUTSIDE_COMPUTING] = useful - of[PM_OUTSIDE_BLOCKED] - of[PM_OUTSIDE_RUNNABLE];
    of[PM_OUTSIDE_KERNEL] = pm_smaller(of[PM_OUTSIDE_KERNEL], of[PM_OUTSIDE_COMPUTING]);
    of[PM_OUTSIDE_FILE_WAIT] = pm_smaller(of[PM_OUTSIDE_FILE_WAIT], of[PM_OUTSIDE_BLOCKED]);
    of[PM_OUTSIDE_FILE_KERNEL] = pm_smaller(of[PM_OUTSIDE_FILE_KERNEL], of[PM_OUTSIDE_KERNEL]);
    if (!(sources & PM_SOURCE_QUEUE))
        of[PM_OUTSIDE_BLOCKED] = of[PM_OUTSIDE_RUNNABLE] = NAN;
    for (int i = PM_OUTSIDE_FILE_WAIT; i < PM_OUTSIDE_FIGURES && !(sources & PM_SOURCE_IO); i++)
        of[i] = NAN;
    return sources & PM_SOURCE_CPU ? outside : pm_outside_unmeasured();
}

struct pm_region_sum pm_region_sum_of(const struct pm_page *page, const int64_t totals[PM_TOTALS])
{
    double tick = page->ns_per_tick * 1e-9;
    double elapsed = (double)totals[PM_TOTAL_ELAPSED] * tick;
    double useful = (double)totals[PM_TOTAL_USEFUL] * tick;
    uint32_t threads = page->omp_threads;

    useful = useful < elapsed ? useful : elapsed;
    double offered = useful + (double)totals[PM_TOTAL_OMP_OFFERED] * tick;
    double worked = offered - (double)totals[PM_TOTAL_OMP_WAITED] * tick;
    return (struct pm_region_sum){
        .useful = pm_spread_of(useful, page->rank),
        .elapsed_max = elapsed,
        .mpi = elapsed - useful,
        .thread_useful = pm_larger(worked, 0) / (threads ? threads : 1),
        .thread_offered = pm_larger(offered, 0) / (threads ? threads : 1),
        .outside = outside_of(page, totals, useful),
        .instances = 1,
        .threads = threads,
    };
}

struct pm_named_region pm_named_region_of(const char *name, uint32_t order,
                                          const struct pm_region_sum *sum)
{
    struct pm_named_region region = {.order = order, .sum = *sum};

    memcpy(region.name, name, strnlen(name, PM_REGION_NAME - 1));
    region.hash = (uint32_t)pm_hash_text(0, region.name, PM_REGION_NAME);
    return region;
}

struct pm_metric_inputs pm_region_inputs(const struct pm_region_sum *sum)
{
    double ranks = sum->useful.ranks ? sum->useful.ranks : 1;
    struct pm_metric_inputs inputs =
        pm_basic_inputs(sum->elapsed_max, sum->useful.sum / ranks, sum->useful.max);

    inputs.node_useful_max = sum->node_max;
#define PM_MEAN_TIME(name, ...) inputs.name = sum->name / ranks;
#include "lib/model/metrics.def"
    inputs.threads = sum->threads;
    inputs.outside = pm_outside_times(sum->outside, 1 / ranks);
    if (sum->threads == 0)
        inputs.thread_useful = inputs.thread_offered = NAN;
    return inputs;
}

/* One rank's part of a region. If that is open and most of its time outside MPI came after the
 * rank's last reading, what the rank did there is not known. */
static struct pm_region_sum region_of(const struct pm_reading *rank,
                                      const int64_t totals[PM_TOTALS], bool open)
{
    struct pm_region_sum sum = pm_region_sum_of(rank->page, totals);

    if (open && rank->unclassified > sum.useful.sum / 2 && rank->unclassified > READING_AGE_S)
        sum.outside = pm_outside_unmeasured();
    return sum;
}

static void add_regions(struct pm_summary_regions *regions, const struct pm_reading *rank,
                        struct node_sums *node)
{
    for (uint32_t i = 0; i < pm_at_most(rank->page->region_count, PM_REGIONS); i++) {
        const struct pm_region *region = &rank->page->regions[i];
        struct pm_region_state state;

        pm_page_region(region, rank->totals, &state);
        if (!state.instances && !state.depth && !state.flags)
            continue;
        struct pm_region_sum sum = region_of(rank, state.totals, state.depth);
        sum.instances = state.instances;
        sum.flags = state.flags | (state.depth ? PM_REGION_OPEN : 0);
        if (!state.instances && !state.depth) /* misused, but never entered */
            sum.useful = (struct pm_spread){0};
        struct pm_named_region named = pm_named_region_of(region->name, i, &sum);
        int at = pm_merge_named_region(regions, &named, i);
        if (at >= 0) {
            node->useful[at] += sum.useful.sum;
            node->ranks[at] += sum.useful.ranks;
        }
    }
}

int pm_rank_threads(const struct pm_page *page, const struct pm_activity *activity)
{
    return page->omp_threads > 1 ? (int)pm_at_most(page->omp_threads, UINT16_MAX)
                                 : pm_activity_threads(activity);
}

static void add_row(struct pm_summary *summary, const struct pm_reading *rank, int node)
{
    const struct pm_page *page = rank->page;
    bool finished = page->phase == PM_FINISHED, running = !finished && !page->ended;
    struct pm_rank_row row = {
        .useful = pm_spread_of(rank->useful, page->rank),
        .mpi = rank->elapsed - rank->useful,
        .io = rank->io,
        .outside = region_of(rank, rank->totals, true).outside,
        .call_time = (float)((double)rank->position.ticks * rank->tick),
        .node = node,
        .call = (int16_t)rank->position.call,
        .threads = (uint16_t)pm_rank_threads(page, rank->activity),
        .state = finished  ? PM_RANK_FINISHED
                 : running ? PM_RANK_RUNNING
                           : PM_RANK_ENDED,
    };
    struct pm_outlier outlier = {page->rank, "", rank->useful, row.mpi, row.outside};

    if (page->run.world_size <= PM_RANK_ROWS) {
        list_cpus(page->cpus, row.cpus, sizeof row.cpus);
        pm_summary_add_links(summary->links[page->rank], rank);
    }
    pm_merge_row(&summary->rows[pm_rank_row_of(page->rank, page->run.world_size)], &row);
    memcpy(outlier.host, page->host, PM_HOST - 1);
    pm_merge_outliers(&summary->totals, &outlier, &outlier);
    summary->totals.finished += finished;
    summary->totals.running += running;
}

/* The time that could be waiting or work: between polls, and in MPI on threads that did not lead.
 */
static void add_doubts(struct pm_summary_totals *totals, const struct pm_reading *rank)
{
    double all_threads = 0;

    for (int i = 0; i < rank->lanes; i++) {
        const struct pm_lane *lane = &rank->page->lanes[i];
        all_threads += (double)pm_watch_value(lane->mpi, rank->now) * rank->tick;
        if (!pm_lane_has_led(rank->page, i))
            continue;
        totals->polling += (double)lane->gaps.idle * rank->tick;
        totals->polling_unclear += (double)lane->gaps.unclear * rank->tick;
        totals->polling_work += (double)lane->gaps.work * rank->tick;
    }
    if (rank->lanes > 1)
        totals->other_threads +=
            pm_larger((all_threads < rank->elapsed ? all_threads : rank->elapsed) -
                          (rank->elapsed - rank->useful),
                      0);
}

/* Negative if it is not measured. */
static double resource_of(const struct pm_reading *rank, enum pm_resource resource)
{
    const struct pm_activity *activity = rank->activity;

    if (resource < PM_PAGE_RESOURCES)
        return (double)rank->page->resources[resource];
    if (resource <= PM_WRITES)
        return activity->sources & PM_SOURCE_IO ? (double)activity->io[resource - PM_READ_BYTES]
                                                : -1;
    if (!(activity->sources & (resource == PM_RUNNABLE_IN_MPI ? PM_SOURCE_QUEUE : PM_SOURCE_CPU)))
        return -1;
    if (resource == PM_OTHERS_PREEMPTED)
        return (double)activity->others_preempted;
    return rank->tick * 1e6 *
           (double)(resource == PM_RUNNABLE_IN_MPI   ? activity->runnable_in_mpi
                    : resource == PM_OTHERS_CPU_TIME ? activity->others_cpu
                                                     : activity->longest_stretch);
}

static void add_totals(struct pm_summary_totals *totals, const struct pm_reading *rank)
{
    const struct pm_page *page = rank->page;
    struct pm_region_sum global = region_of(rank, rank->totals, true);

    pm_merge_region(&totals->global, &global);
    totals->io += rank->io;
    totals->unclassified += rank->unclassified;
    add_doubts(totals, rank);
    totals->quantile_bins[pm_quantile_bin(rank->useful, totals->longest)]++;
    for (int i = 0; i < PM_DROPS; i++)
        totals->dropped[i] += page->dropped[i];
    for (int i = 0; i < PM_RESOURCES; i++) {
        struct pm_spread one = pm_spread_of(resource_of(rank, i), page->rank);
        if (one.sum >= 0)
            pm_merge_spread(&totals->resources[i], &one);
    }
}

static struct pm_reading read_rank(const struct pm_page *page, const struct pm_activity *activity,
                                   uint64_t now)
{
    struct pm_reading rank = {.page = page,
                              .activity = activity,
                              .position = {.call = -1},
                              .tick = page->ns_per_tick * 1e-9};

    rank.now = page->ended ? page->ended : now;
    pm_page_totals(page, now, rank.totals);
    pm_activity_totals(activity, rank.totals);
    if (page->phase != PM_FINISHED)
        rank.position = pm_page_position(page, now);
    rank.elapsed = (double)rank.totals[PM_TOTAL_ELAPSED] * rank.tick;
    rank.useful = (double)rank.totals[PM_TOTAL_USEFUL] * rank.tick;
    if (page->phase != PM_FINISHED && activity->sources)
        rank.unclassified =
            pm_larger(rank.useful - (double)activity->last.at.useful * rank.tick, 0);
    rank.lanes = (int)pm_at_most(page->lanes_used, PM_LANES);
    return rank;
}

bool pm_page_is_measured(const struct pm_page *page)
{
    return page->phase != PM_STARTING && page->rank >= 0 && page->rank < page->run.world_size &&
           page->ns_per_tick > 1e-3 && page->ns_per_tick < 1e6;
}

void pm_summary_add_node(struct pm_summary *summary, const struct pm_page *const *pages, int count,
                         uint64_t now, double longest)
{
    pm_summary_add_live_node(summary, pages, NULL, count, now, longest);
}

void pm_summary_add_live_node(struct pm_summary *summary, const struct pm_page *const *pages,
                              const struct pm_activity *activities, int count, uint64_t now,
                              double longest)
{
    struct pm_summary_totals *totals = &summary->totals;
    struct pm_node_row node = {.nodes = 1};
    struct node_sums sums = {0};
    uint64_t cpus[PM_CPU_WORDS] = {0}, allowed[PM_CPU_WORDS] = {0};

    totals->longest = longest;
    for (int i = 0; i < count; i++) {
        const struct pm_page *page = pages[i];
        if (!pm_page_is_measured(page))
            continue;
        pm_merge_run(totals, &page->run, page->rank, page->host);
        if (node.ranks++ == 0) {
            totals->nodes++;
            node.first_rank = page->rank;
            memcpy(node.host, page->host, PM_HOST - 1);
        }
        struct pm_reading rank =
            read_rank(page, activities ? &activities[i] : &page->activity, now);
        pm_summary_add_calls(summary, &rank);
        add_totals(totals, &rank);
        pm_summary_add_timeline(totals, &rank);
        add_regions(&summary->regions, &rank, &sums);
        pm_summary_add_syncs(&summary->syncs, &rank);
        add_row(summary, &rank, node.first_rank);
        node.useful += rank.useful;
        node.mpi += rank.elapsed - rank.useful;
        struct pm_outside outside = region_of(&rank, rank.totals, true).outside;
        pm_outside_add(&node.outside, &outside);
        for (int word = 0; word < PM_CPU_WORDS; word++) {
            cpus[word] |= page->cpus[word];
            allowed[word] |= page->allowed[word];
        }
    }
    if (!node.ranks)
        return;
    list_cpus(cpus, node.cpus, sizeof node.cpus);
    list_cpus(allowed, node.allowed, sizeof node.allowed);
    pm_merge_node(totals, &node);
    totals->global.node_max = pm_larger(totals->global.node_max, node.useful / node.ranks);
    for (uint32_t i = 0; i < summary->regions.count; i++) {
        struct pm_region_sum *region = &summary->regions.region[i].sum;
        if (sums.ranks[i])
            region->node_max = pm_larger(region->node_max, sums.useful[i] / sums.ranks[i]);
    }
}
