#include "lib/monitor/sync.h"

void pm_sync_keep(struct pm_sync sync)
{
    struct pm_page *page = pm_rank.page;

    while (page->syncs_kept == PM_SYNCS) {
        uint32_t kept = 0;
        page->sync_level++;
        for (int i = 0; i < PM_SYNCS; i++)
            if (pm_sync_is_sampled(page->syncs[i].k, page->sync_level))
                page->syncs[kept++] = page->syncs[i];
        page->syncs_kept = kept;
    }
    if (pm_sync_is_sampled(sync.k, page->sync_level))
        page->syncs[page->syncs_kept++] = sync;
}
