#include "lib/monitor/regions/api.h"

#include "lib/monitor/regions/channel.h"
#include "lib/monitor/regions/collect.h"

/* Maps the node's pages now. Later, the system calls would delay a poll, and the program may have
 * used up its file descriptors, so that ranks would disagree on which of them are monitored. */
static void attach(void)
{
    const struct pm_page *const *pages;
    pm_node_pages(&pages);
}

static void refused(int code, uint64_t count)
{
    enum pm_drop kind = code == POPMETER_ERR_LIMIT ? PM_DROP_REGIONS : PM_DROP_REGION_NAMES;

    if (pm_api_status() == POPMETER_OK)
        pm_rank.page->dropped[kind] += count;
}

const struct pm_api pm_api = {
    .size = sizeof pm_api,
    .attach = attach,
    .status = pm_api_status,
    .add = pm_regions_add,
    .refused = refused,
    .begin = pm_regions_begin,
    .end = pm_regions_end,
    .reset = pm_regions_reset,
    .collect = pm_collect,
    .poll = pm_poll_region,
};

void pm_api_finish(void)
{
    pm_regions_stop(POPMETER_ERR_FINALIZED);
    pm_channels_close();
}
