/* Checks a summary that came from another process, before it is merged or rendered. */
#include <math.h>
#include <string.h>

#include "lib/model/summary.h"

/* So that the sum of two counts of ranks fits an int32_t. */
enum { MOST_RANKS = INT32_MAX / 2 };

#define ENDS(text) (memchr(text, 0, sizeof(text)) != NULL)

/* Far above any measurement, and low enough that sums stay finite, also in a float. */
static bool is_figure(double value)
{
    return isless(fabs(value), 1e28);
}

static bool are_figures(const double *values, int count)
{
    for (int i = 0; i < count; i++)
        if (!is_figure(values[i]))
            return false;
    return true;
}

static bool outside_is_valid(const struct pm_outside *outside)
{
    for (int i = 0; i < PM_OUTSIDE_FIGURES; i++)
        if (!isnan(outside->of[i]) && !is_figure(outside->of[i]))
            return false;
    return true;
}

static bool within(int64_t value, int64_t least, int64_t most)
{
    return value >= least && value <= most;
}

static bool is_rank(const struct pm_summary_totals *totals, int32_t rank)
{
    return rank >= 0 && rank < totals->run.world_size;
}

static int32_t covered(const struct pm_summary_totals *totals)
{
    return totals->global.useful.ranks;
}

static bool spread_is_valid(const struct pm_summary_totals *totals, const struct pm_spread *spread)
{
    return within(spread->ranks, 0, covered(totals)) && is_rank(totals, spread->max_rank) &&
           is_figure(spread->sum) && is_figure(spread->min) && is_figure(spread->max);
}

static bool call_is_valid(const struct pm_call_sum *call)
{
    return is_figure(call->time) && is_figure(call->longest);
}

static bool region_is_valid(const struct pm_summary_totals *totals,
                            const struct pm_region_sum *region)
{
    bool valid = spread_is_valid(totals, &region->useful) && is_figure(region->elapsed_max) &&
                 is_figure(region->node_max) && outside_is_valid(&region->outside);

#define PM_MEAN_TIME(name, ...) valid &= isnan(region->name) || is_figure(region->name);
#include "lib/model/metrics.def"
    return valid;
}

static bool run_is_valid(const struct pm_run_info *run)
{
    return within(run->world_size, 1, MOST_RANKS) && ENDS(run->executable) && ENDS(run->mpi) &&
           ENDS(run->launcher) && ENDS(run->cluster) && ENDS(run->job) && ENDS(run->step) &&
           ENDS(run->restart) && ENDS(run->job_name) && ENDS(run->account) &&
           ENDS(run->partition) && ENDS(run->output) && ENDS(run->handover) && ENDS(run->trace);
}

static bool outliers_are_valid(const struct pm_summary_totals *totals,
                               const struct pm_outlier *list)
{
    for (int i = 0; i < totals->outliers; i++)
        if (!is_rank(totals, list[i].rank) || !is_figure(list[i].useful) ||
            !is_figure(list[i].mpi) || !outside_is_valid(&list[i].outside))
            return false;
    return true;
}

static bool nodes_are_valid(const struct pm_summary_totals *totals)
{
    int64_t ranks = 0, nodes = 0, last_group = -1;

    if (!within(totals->node_rows, 1, PM_NODE_ROWS) || totals->node_shift > 31)
        return false;
    for (uint32_t i = 0; i < totals->node_rows; i++) {
        const struct pm_node_row *node = &totals->node_row[i];
        int64_t group = (uint32_t)node->first_rank >> totals->node_shift;
        if (!is_rank(totals, node->first_rank) || group <= last_group ||
            !within(node->nodes, 1, node->ranks) || !is_figure(node->useful) ||
            !is_figure(node->mpi) || !outside_is_valid(&node->outside))
            return false;
        last_group = group;
        ranks += node->ranks;
        nodes += node->nodes;
    }
    return ranks == covered(totals) && nodes == totals->nodes;
}

static bool totals_are_valid(const struct pm_summary_totals *totals)
{
    if (!run_is_valid(&totals->run) || !within(covered(totals), 1, totals->run.world_size) ||
        !is_rank(totals, totals->lowest_rank) || !within(totals->finished, 0, covered(totals)) ||
        !within(totals->running, 0, covered(totals) - totals->finished) ||
        !within(totals->outliers, 0, PM_OUTLIERS))
        return false;
    for (int i = 0; i < PM_RESOURCES; i++)
        if (!spread_is_valid(totals, &totals->resources[i]))
            return false;
    for (int i = 0; i < PM_CALLS_MAX; i++)
        if (!call_is_valid(&totals->calls[i]))
            return false;
    return is_figure(totals->longest) && totals->longest >= 0 && is_figure(totals->io) &&
           is_figure(totals->polling) && is_figure(totals->polling_unclear) &&
           is_figure(totals->polling_work) && is_figure(totals->other_threads) &&
           is_figure(totals->unclassified) && are_figures(totals->bin_stalled, PM_BINS) &&
           is_figure(totals->overhead) && region_is_valid(totals, &totals->global) &&
           are_figures(totals->bin_sum, PM_BINS) && are_figures(totals->bin_max, PM_BINS) &&
           outliers_are_valid(totals, totals->slowest) &&
           outliers_are_valid(totals, totals->fastest) && nodes_are_valid(totals);
}

static bool syncs_are_valid(const struct pm_summary_syncs *syncs)
{
    for (int i = 0; i < PM_SYNCS; i++) {
        const struct pm_sync_sum *sync = &syncs->sync[i];
        if (!is_figure(sync->useful_max) || !is_figure(sync->duration_sum) ||
            !is_figure(sync->duration_min) || sync->call >= PM_CALLS_MAX)
            return false;
    }
    return syncs->kept <= PM_SYNCS && is_figure(syncs->sampled_useful_max) &&
           is_figure(syncs->tail_max) && are_figures(syncs->time, PM_CALLS_MAX);
}

static bool sites_are_valid(const struct pm_summary_sites *sites)
{
    if (sites->sites > PM_SITES || sites->modules > PM_MODULES)
        return false;
    /* The unused ones too, since a merge fills them. */
    for (int i = 0; i < PM_MODULES; i++)
        if (sites->module[i][PM_PATH - 1])
            return false;
    for (uint32_t i = 0; i < sites->sites; i++)
        if (sites->site[i].call >= PM_CALLS_MAX || !call_is_valid(&sites->site[i].sum))
            return false;
    return true;
}

static bool regions_are_valid(const struct pm_summary *summary)
{
    if (summary->regions.count > PM_REGIONS)
        return false;
    for (uint32_t i = 0; i < summary->regions.count; i++)
        if (!ENDS(summary->regions.region[i].name) ||
            !region_is_valid(&summary->totals, &summary->regions.region[i].sum))
            return false;
    return true;
}

static bool rows_are_valid(const struct pm_summary *summary)
{
    const struct pm_summary_totals *totals = &summary->totals;
    int world = totals->run.world_size;
    int64_t ranks = 0;

    for (int i = 0; i < PM_RANK_ROWS; i++) {
        const struct pm_rank_row *row = &summary->rows[i];
        if (!row->useful.ranks)
            continue;
        if (!spread_is_valid(totals, &row->useful) ||
            pm_rank_row_of(row->useful.max_rank, world) != i ||
            row->useful.ranks > pm_rank_row_start(i + 1, world) - pm_rank_row_start(i, world) ||
            !is_figure(row->mpi) || !is_figure(row->io) || !is_figure(row->call_time) ||
            !outside_is_valid(&row->outside) || !within(row->call, -1, PM_CALLS_MAX - 1) ||
            row->state > PM_RANK_ENDED)
            return false;
        ranks += row->useful.ranks;
    }
    return ranks == covered(totals);
}

static bool links_are_valid(const struct pm_summary *summary)
{
    for (int from = 0; from < PM_RANK_ROWS; from++) {
        uint32_t most = summary->rows[from].useful.ranks ? summary->totals.run.world_size : 0;
        for (int i = 0; i < PM_LINKS; i++)
            if (summary->links[from][i].to > most)
                return false;
    }
    return true;
}

bool pm_summary_is_valid(const struct pm_summary *summary)
{
    return totals_are_valid(&summary->totals) && syncs_are_valid(&summary->syncs) &&
           sites_are_valid(&summary->sites) && regions_are_valid(summary) &&
           rows_are_valid(summary) && links_are_valid(summary);
}

bool pm_summary_can_merge(const struct pm_summary *into, const struct pm_summary *from)
{
    int world = from->totals.run.world_size;

    if (!into->totals.nodes)
        return true;
    if (into->totals.run.world_size != world)
        return false;
    for (int i = 0; i < PM_RANK_ROWS; i++) {
        int32_t added = from->rows[i].useful.ranks;
        if (added && into->rows[i].useful.ranks + added >
                         pm_rank_row_start(i + 1, world) - pm_rank_row_start(i, world))
            return false;
    }
    return true;
}
