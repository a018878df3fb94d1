#include "lib/monitor/sync.h"

struct pm_syncs pm_syncs = {.left = 1};
static uint64_t next_k = 1; /* of the collective at which pm_syncs.left runs out */
static uint64_t origin;     /* the tick at which the rank's time reads zero */

/* The time in those that count is a function's total less that in its other calls, which are rare.
 */
static bool has_counted[PM_CALLS];
static uint64_t other_ticks[PM_CALLS];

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

/* From one sampled k to the next it is always a Fibonacci number (the three-gap theorem). If the
 * level has risen past `k`, the way leads through the sample of the level before. */
static uint64_t step_to_next(uint64_t k, unsigned level)
{
    uint64_t step = 1, before = 1;

    while (!is_sampled(k, level))
        level--;
    while (!is_sampled(k + step, level)) {
        step += before;
        before = step - before;
    }
    return step;
}

void pm_synchronized_all(const struct pm_ended *ended, int call)
{
    struct pm_page *page = pm_rank.page;
    uint64_t useful = ended->watch > pm_syncs.watch ? (ended->watch - pm_syncs.watch) / 2 : 0;

    has_counted[call] = true;
    pm_note_synchronization(ended->watch);
    if (pm_syncs.left > 0)
        return;
    if (is_sampled(next_k, page->sync_level))
        keep(page, (struct pm_sync){next_k, call, useful, ended->ticks});
    pm_syncs.left = step_to_next(next_k, page->sync_level);
    next_k += pm_syncs.left;
}

void pm_not_synchronized(const struct pm_ended *ended, int call)
{
    other_ticks[call] += ended->ticks;
}

static bool has_all_ranks(struct pm_thread *t, MPI_Comm comm)
{
    if (comm == pm_mpi.world)
        return true;
    const struct pm_known_comm *known = pm_comm(t, comm);
    return !known->inter && known->size == pm_rank.page->run.world_size;
}

bool pm_synchronized(struct pm_thread *t, const struct pm_ended *ended, int call, MPI_Comm comm,
                     bool waited)
{
    if (!t->initializing)
        return false;
    bool counts = waited && has_all_ranks(t, comm);
    (counts ? pm_synchronized_all : pm_not_synchronized)(ended, call);
    return counts;
}

void pm_syncs_set_origin(uint64_t tick)
{
    pm_syncs.watch += 2 * (tick - origin);
    origin = tick;
}

void pm_syncs_finish(void)
{
    struct pm_page *page = pm_rank.page;

    page->syncs_seen = next_k - pm_syncs.left;
    page->sync_useful = pm_syncs.watch / 2 - origin;
    for (int call = 0; call < PM_CALLS; call++)
        page->sync_ticks[call] = has_counted[call] ? -other_ticks[call] : 0;
    for (int slot = 0; slot < PM_SITES + PM_CALLS; slot++) {
        int call = pm_page_slot_call(page, slot);
        if (has_counted[call])
            page->sync_ticks[call] += page->lanes[0].counters[slot].ticks;
    }
}
