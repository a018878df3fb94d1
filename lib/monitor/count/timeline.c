#include "lib/monitor/count/timeline.h"

void pm_timeline_start(struct pm_page *page, uint64_t ticks)
{
    page->marks[0].shift = 64 - __builtin_clzll(ticks | 1);
}

static struct pm_marks *thin_out(struct pm_page *page)
{
    uint32_t version = page->marks_version;
    const struct pm_marks *old = &page->marks[version & 1];
    struct pm_marks *fresh = &page->marks[~version & 1];

    for (int i = 0; i < PM_MARKS / 2; i++) {
        fresh->useful[i] = old->useful[2 * i + 1];
        fresh->stalled[i] = old->stalled[2 * i + 1];
    }
    fresh->shift = old->shift + 1;
    fresh->count = PM_MARKS / 2;
    page->marks_version = version + 1;
    return fresh;
}

/* The stalled time of a new point that adds `added` to the useful time of the last, of `all` that
 * has come since. It is taken to be spread evenly over that. */
static uint64_t stalled_then(const struct pm_page *page, const struct pm_marks *marks,
                             uint64_t added, uint64_t all)
{
    uint64_t before = marks->count ? marks->stalled[marks->count - 1] : 0;
    uint64_t since = pm_least(pm_excess(pm_activity_stalled(&page->activity), before), all);

    return before + (uint64_t)((double)since * (double)added / (double)(all + 1));
}

uint64_t pm_timeline_mark(struct pm_page *page, uint64_t now)
{
    struct pm_marks *marks = &page->marks[page->marks_version & 1];
    uint64_t origin = page->elapsed >> 1, elapsed = now - origin;
    uint64_t useful = pm_excess(elapsed, pm_page_mpi(page, now)), due;
    bool in_call = page->lanes[pm_page_lead(page)].mpi & 1;

    while ((due = (uint64_t)(marks->count + 1) << marks->shift) <= elapsed) {
        if (marks->count == PM_MARKS) {
            marks = thin_out(page);
            continue;
        }
        uint64_t before = marks->count ? marks->useful[marks->count - 1] : 0;
        uint64_t then = in_call ? useful : pm_excess(useful, elapsed - due);
        marks->useful[marks->count] = before + pm_excess(then, before);
        marks->stalled[marks->count] =
            stalled_then(page, marks, pm_excess(then, before), pm_excess(useful, before));
        atomic_store_explicit(&marks->count, marks->count + 1, memory_order_release);
    }
    return origin + due;
}
