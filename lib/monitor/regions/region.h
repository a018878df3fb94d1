/* The arithmetic of one region. Its figures are the difference of two readings of the rank's
 * totals, so an MPI call need not know which regions are open. */
#ifndef PM_REGION_H
#define PM_REGION_H

#include "lib/model/page.h"
#include "lib/preload/inline.h"

enum pm_region_action { PM_REGION_BEGIN, PM_REGION_END, PM_REGION_RESET, PM_REGION_COPY };

/* Applies `action` at the moment when the rank's totals are `totals`, and returns the depth that
 * the region had. Begins and ends nest; an end at depth 0 only marks the region as misused; a copy
 * only raises the version. One writer at a time; readers need no lock. */
PM_INLINE uint32_t pm_region_apply(struct pm_region *region, enum pm_region_action action,
                                   const int64_t totals[PM_TOTALS])
{
    uint64_t version = PM_LOAD_OWN(region->version);
    const struct pm_region_state *old = &region->states[version & 1];
    struct pm_region_state *new = &region->states[~version & 1];
    bool begin = action == PM_REGION_BEGIN, end = action == PM_REGION_END;
    bool reset = action == PM_REGION_RESET;
    uint32_t before = old->depth, depth = before + begin - (end && before > 0);
    bool opens = begin ? before == 0 : reset && before > 0, closes = end && before == 1;

#ifndef __SANITIZE_THREAD__ /* which does not support fences */
    /* A reader that is still copying `new` must see that the version has moved on. */
    atomic_thread_fence(memory_order_release);
#endif
#pragma GCC unroll 16
    for (int i = 0; i < PM_TOTALS; i++)
        new->totals[i] = (reset ? 0 : old->totals[i]) + (closes - opens) * totals[i];
    new->instances = reset ? depth : old->instances + begin;
    new->depth = depth;
    new->flags = (end && before == 0 ? PM_REGION_MISUSED : old->flags & PM_REGION_MISUSED) |
                 (depth ? PM_REGION_OPEN : 0);
    PM_STORE(region->version, version + 1);
    return before;
}

/* What has been added between two readings by pm_page_region. An instance that was open at `start`
 * counts again. */
static inline struct pm_region_state pm_region_since(struct pm_region_state now,
                                                     const struct pm_region_state *start)
{
    for (int i = 0; i < PM_TOTALS; i++)
        now.totals[i] = now.totals[i] > start->totals[i] ? now.totals[i] - start->totals[i] : 0;
    now.instances -= start->instances - start->depth;
    return now;
}

#endif
