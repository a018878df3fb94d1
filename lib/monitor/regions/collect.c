/* A region's metrics on demand: collected from the ranks, or polled from this node's pages. */
#include "lib/monitor/regions/collect.h"

#include "lib/model/hash.h"
#include "lib/monitor/count/timing.h"
#include "lib/monitor/regions/channel.h"
#include "lib/monitor/regions/regions.h"

static const int COMM_FLAGS = POPMETER_C_COMM | POPMETER_FORTRAN_COMM;

/* Alike on ranks that ask for the same; never 0 or PM_QUESTIONS_DIFFER. */
static uint32_t question(const struct pm_region *region, bool interval)
{
    return (uint32_t)(pm_hash_text(0, region->name, PM_REGION_NAME) >> 34) * 2 + interval + 1;
}

static int collect_over(const struct pm_channel *channel, int index, bool interval,
                        popmeter_metrics_t *metrics)
{
    const struct pm_region *region = pm_region_at(index);
    struct pm_tally tally = {0};

    if (region) {
        struct pm_region_state state =
            interval ? pm_region_interval(index) : pm_region_now(pm_rank.page, region);
        tally = pm_tally_of(pm_rank.page, &state, pm_channel_rank(channel));
        tally.question = question(region, interval);
    }
    double own_useful = tally.sum.useful.sum;
    int code = pm_channel_merge(channel, &tally);

    if (code != POPMETER_OK)
        return code;
    if (!region)
        return POPMETER_ERR_ARGUMENT;
    if (tally.question == PM_QUESTIONS_DIFFER)
        return POPMETER_ERR_MISMATCH;
    pm_tally_metrics(&tally, own_useful, metrics);
    return POPMETER_OK;
}

int pm_collect(int index, intptr_t comm, int flags, popmeter_metrics_t *metrics)
{
    const struct pm_channel *channel;
    int code = pm_api_status();

    if (code != POPMETER_OK)
        return code;
    if (flags & ~(POPMETER_INTERVAL | COMM_FLAGS) || (flags & COMM_FLAGS) == COMM_FLAGS)
        return POPMETER_ERR_ARGUMENT;

    struct pm_thread *thread = pm_own_time_begin();
    code = pm_channel_open(comm, flags, &channel);
    if (code == POPMETER_OK)
        code = collect_over(channel, index, flags & POPMETER_INTERVAL, metrics);
    /* The wait for the slowest rank was this interval's imbalance. In the next it would pass for
     * communication. */
    if (code == POPMETER_OK)
        pm_region_start_interval(index);
    pm_own_time_end(thread);
    return code;
}

static void add_other_ranks(struct pm_tally *tally, int index)
{
    const struct pm_page *const *pages;
    int count = pm_node_pages(&pages);

    for (int i = 0; i < count; i++) {
        const struct pm_page *page = pages[i];
        const struct pm_region *region = NULL;

        if (page->phase == PM_STARTING || page->rank == pm_rank.page->rank)
            continue;
        if (index != PM_API_GLOBAL &&
            !(region = pm_region_named(page, pm_region_at(index)->name, index)))
            continue;
        struct pm_region_state state = pm_region_now(page, region);
        struct pm_tally theirs = pm_tally_of(page, &state, page->rank);
        pm_tally_merge(tally, &theirs);
    }
}

int pm_poll_region(int index, bool node, popmeter_metrics_t *metrics)
{
    const struct pm_region *region = pm_region_at(index);
    int code = pm_api_status();

    if (code != POPMETER_OK || !region)
        return code != POPMETER_OK ? code : POPMETER_ERR_ARGUMENT;
    /* Of the other ranks only the whole run can be seen, so take the same of this one. */
    if (node && index == PM_API_GLOBAL)
        region = NULL;
    struct pm_region_state state = pm_region_now(pm_rank.page, region);
    struct pm_tally tally = pm_tally_of(pm_rank.page, &state, pm_rank.page->rank);
    double own_useful = tally.sum.useful.sum;

    if (node)
        add_other_ranks(&tally, index);
    pm_tally_close_node(&tally);
    pm_tally_metrics(&tally, own_useful, metrics);
    return POPMETER_OK;
}
