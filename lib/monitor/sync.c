#include "lib/monitor/sync.h"

#include <string.h>

enum { LOOKAHEAD = 4096 };

struct pm_syncs pm_syncs = {.left = 1};
static uint64_t next_k = 1; /* of the collective at which pm_syncs.left runs out */
static uint64_t origin;     /* the tick at which the rank's time reads zero */

/* Multiples of the golden ratio spread evenly over every period that a program may have. */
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

void pm_synchronized(struct pm_thread *t, const struct pm_ended *ended, int call, MPI_Comm comm)
{
    struct pm_page *page = pm_rank.page;

    if (!t->initializing)
        return;
    if (comm != pm_mpi.world) {
        const struct pm_known_comm *known = pm_comm(t, comm);
        if (known->inter || known->size != page->run.world_size)
            return;
    }
    uint64_t useful = ended->outside > pm_syncs.outside ? ended->outside - pm_syncs.outside : 0;
    pm_synchronize_quickly(ended, call);
    if (pm_syncs.left > 0)
        return;
    if (is_sampled(next_k, page->sync_level))
        keep(page, (struct pm_sync){next_k, call, useful, ended->ticks});
    uint64_t step = 1;
    while (step < LOOKAHEAD && !is_sampled(next_k + step, page->sync_level))
        step++;
    pm_syncs.left = step;
    next_k += step;
}

void pm_syncs_set_origin(uint64_t tick)
{
    pm_syncs.outside += tick - origin;
    origin = tick;
}

void pm_syncs_finish(void)
{
    struct pm_page *page = pm_rank.page;

    page->syncs_seen = next_k - pm_syncs.left;
    page->sync_useful = pm_syncs.outside - origin;
    memcpy(page->sync_ticks, pm_syncs.ticks, sizeof pm_syncs.ticks);
}
