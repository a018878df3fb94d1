#include "lib/monitor/count/sync.h"

/* Picks one k in 2^level. Multiples of the golden ratio never fall into step with a program's loop,
 * and each level's sample is part of the one before. */
static bool is_sampled(uint64_t k, unsigned level)
{
    return k * PM_GOLDEN <= UINT64_MAX >> level;
}

static void keep(struct pm_page *page, struct pm_sync sync)
{
    while (page->syncs_kept == PM_SYNCS) {
        uint32_t kept = 0;
        page->sync_level++;
        for (int i = 0; i < PM_SYNCS; i++)
            if (is_sampled(page->syncs[i].k, page->sync_level))
                page->syncs[kept++] = page->syncs[i];
        page->syncs_kept = kept;
    }
    if (is_sampled(sync.k, page->sync_level))
        page->syncs[page->syncs_kept++] = sync;
}

void pm_syncs_count(struct pm_syncs *syncs, int call, uint64_t entered, uint64_t ticks)
{
    struct pm_page *page = syncs->page;

    if (syncs->concurrent && atomic_exchange_explicit(&syncs->locked, true, memory_order_acquire)) {
        page->syncs_overlap = true;
        return;
    }
    uint64_t now = entered + ticks, k = ++page->syncs_seen;
    uint64_t useful =
        pm_excess(pm_watch_value(PM_LOAD(page->elapsed), now), pm_page_mpi(page, now));

    if (PM_UNLIKELY(syncs->concurrent && entered < syncs->ended))
        page->syncs_overlap = true;
    if (PM_UNLIKELY(is_sampled(k, page->sync_level)))
        keep(page, (struct pm_sync){k, call, pm_excess(useful, page->sync_useful), ticks});
    page->sync_useful = useful;
    page->sync_ticks[call] += ticks;
    syncs->ended = now;
    PM_STORE(syncs->locked, false);
}
