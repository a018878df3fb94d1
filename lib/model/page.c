#include "lib/model/page.h"

#include <string.h>

/* A rank that has not polled for this long has gone back to work. */
static const double POLLING_FADES_NS = 1e7;

static uint64_t until_end(const struct pm_page *page, uint64_t now)
{
    uint64_t ended = atomic_load(&page->ended);
    return ended ? ended : now;
}

void pm_page_totals(const struct pm_page *page, uint64_t now, int64_t totals[PM_TOTALS])
{
    now = until_end(page, now);
    uint64_t elapsed = pm_watch_value(atomic_load(&page->elapsed), now);
    uint64_t mpi = pm_page_mpi(page, now);

    totals[PM_TOTAL_ELAPSED] = elapsed;
    totals[PM_TOTAL_USEFUL] = pm_excess(elapsed, mpi);
    totals[PM_TOTAL_OMP_OFFERED] = atomic_load(&page->omp_offered);
    totals[PM_TOTAL_OMP_WAITED] = atomic_load(&page->omp_waited);
    pm_activity_totals(&page->activity, totals);
}

double pm_page_elapsed(const struct pm_page *page, uint64_t now)
{
    return (double)pm_watch_value(atomic_load(&page->elapsed), until_end(page, now)) *
           page->ns_per_tick * 1e-9;
}

/* The copy may race with a writer that has moved on by two versions; it is then thrown away. */
__attribute__((no_sanitize("thread"))) static void copy_racily(struct pm_region_state *to,
                                                               const struct pm_region_state *from)
{
    *to = *(const volatile struct pm_region_state *)from;
#ifndef __SANITIZE_THREAD__
    atomic_thread_fence(memory_order_acquire);
#endif
}

void pm_page_region(const struct pm_region *region, const int64_t totals[PM_TOTALS],
                    struct pm_region_state *state)
{
    uint64_t version;

    do {
        version = atomic_load(&region->version);
        copy_racily(state, &region->states[version & 1]);
    } while (atomic_load(&region->version) != version);

    for (int i = 0; i < PM_TOTALS; i++) {
        if (state->depth > 0)
            state->totals[i] = (int64_t)((uint64_t)state->totals[i] + (uint64_t)totals[i]);
        if (state->totals[i] < 0) /* `totals` is older than the begin */
            state->totals[i] = 0;
    }
}

bool pm_lane_is_polling(const struct pm_page *page, const struct pm_lane *lane, uint64_t now)
{
    uint64_t polled = atomic_load(&lane->polled);

    return polled && (double)pm_excess(now, polled) * page->ns_per_tick < POLLING_FADES_NS;
}

struct pm_position pm_page_position(const struct pm_page *page, uint64_t now)
{
    const struct pm_lane *lane = &page->lanes[pm_page_lead(page)];
    bool inside = atomic_load(&lane->mpi) & 1;
    uint64_t since = atomic_load(&lane->entered);
    struct pm_position position = {.call = -1};
    uint64_t key = atomic_load(&lane->key);

    now = until_end(page, now);
    position.polling = pm_lane_is_polling(page, lane, now);
    if (position.polling)
        since = atomic_load(&lane->polling_since);
    if (inside || position.polling) {
        position.call = (int)(key % PM_CALLS_MAX);
        position.caller = key / PM_CALLS_MAX;
        while (position.slot < PM_SITES && atomic_load(&page->sites[position.slot].key) != key)
            position.slot++;
        position.slot += position.slot == PM_SITES ? position.call : 0;
        position.ticks = now > since ? now - since : 0;
    }
    return position;
}

int pm_page_slot_call(const struct pm_page *page, int slot)
{
    if (slot >= PM_SITES)
        return slot - PM_SITES;
    return (int)(atomic_load(&page->sites[slot].key) % PM_CALLS_MAX);
}
