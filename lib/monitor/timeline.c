/* The rank's useful time at evenly spaced points. When they run out, every other one is kept. */
#include "lib/monitor/repeat.h"
#include "lib/monitor/resources.h"

static const double RESOURCES_EVERY_NS = 1e9;

static struct pm_marks *thin_out(struct pm_page *page)
{
    uint32_t version = page->marks_version;
    const struct pm_marks *old = &page->marks[version & 1];
    struct pm_marks *fresh = &page->marks[~version & 1];

    for (int i = 0; i < PM_MARKS / 2; i++)
        fresh->useful[i] = old->useful[2 * i + 1];
    fresh->shift = old->shift + 1;
    fresh->count = PM_MARKS / 2;
    page->marks_version = version + 1;
    return fresh;
}

/* Every point that is due lies in the call that has just ended, or in the work before it. */
void pm_mark_timeline(struct pm_thread *t, uint64_t now)
{
    static uint64_t resources_due;
    struct pm_page *page = pm_rank.page;
    struct pm_marks *marks = &page->marks[page->marks_version & 1];
    uint64_t origin = page->elapsed >> 1, elapsed = now - origin,
             entered = t->lane->entered - origin;
    uint64_t mpi = t->lane->mpi / 2, useful = elapsed > mpi ? elapsed - mpi : 0, due;

    while ((due = (uint64_t)(marks->count + 1) << marks->shift) <= elapsed) {
        if (marks->count == PM_MARKS) {
            marks = thin_out(page);
            continue;
        }
        uint64_t later_work = entered > due ? entered - due : 0;
        marks->useful[marks->count] = useful > later_work ? useful - later_work : 0;
        PM_STORE(marks->count, marks->count + 1);
    }
    t->next_mark = origin + due;

    /* So that the report of a killed job has them too. */
    pm_repeats_settle();
    if (elapsed >= resources_due + pm_ticks(RESOURCES_EVERY_NS)) {
        resources_due = elapsed;
        pm_resources_update();
    }
}
