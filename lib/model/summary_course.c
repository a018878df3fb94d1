/* Adds the course of a rank's run to a summary: its timeline, and its steps between collectives. */
#include "lib/model/calls.h"
#include "lib/model/merge.h"
#include "lib/model/reading.h"

/* The rank's useful ticks when its elapsed time was `at` ticks. */
static double useful_at(const struct pm_reading *rank, const struct pm_marks *marks, uint32_t count,
                        double at)
{
    double width = (double)(UINT64_C(1) << marks->shift % 64);
    double elapsed = (double)rank->totals[PM_TOTAL_ELAPSED];
    double useful = (double)rank->totals[PM_TOTAL_USEFUL];

    if (!(at < elapsed))
        return useful;
    uint32_t passed = at / width < count ? (uint32_t)(at / width) : count;
    double from = passed * width, before = passed ? (double)marks->useful[passed - 1] : 0;
    if (passed < count)
        return before + ((double)marks->useful[passed] - before) * (at - from) / width;
    /* No call has ended since the last point: the rank worked, and then perhaps entered one. */
    double worked_until = elapsed - (rank->position.call >= 0 ? (double)rank->position.ticks : 0);
    return pm_larger(before, useful - pm_larger(worked_until - at, 0));
}

/* Its stalled ticks when it had `useful` ones. Between two points they grow in step. */
static double stalled_at(const struct pm_reading *rank, const struct pm_marks *marks,
                         uint32_t count, double useful)
{
    uint32_t next = 0;

    while (next < count && (double)marks->useful[next] < useful)
        next++;
    double from = next ? (double)marks->useful[next - 1] : 0;
    double before = next ? (double)marks->stalled[next - 1] : 0;
    double to = next < count ? (double)marks->useful[next] : (double)rank->totals[PM_TOTAL_USEFUL];
    double after =
        (double)(next < count ? marks->stalled[next] : pm_activity_stalled(rank->activity));

    return to > from ? before + (after - before) * (useful - from) / (to - from) : before;
}

void pm_summary_add_timeline(struct pm_summary_totals *totals, const struct pm_reading *rank)
{
    const struct pm_marks *marks = &rank->page->marks[rank->page->marks_version & 1];
    uint32_t count = pm_at_most(marks->count, PM_MARKS);
    double bin = totals->longest / PM_BINS, before = 0, stalled_before = 0;

    for (int i = 0; i < PM_BINS; i++) {
        double after = useful_at(rank, marks, count, (i + 1) * bin / rank->tick) * rank->tick;
        double useful = after - before > bin ? bin : pm_larger(after - before, 0);
        double stalled = stalled_at(rank, marks, count, after / rank->tick) * rank->tick;
        totals->bin_sum[i] += useful;
        totals->bin_stalled[i] += pm_smaller(pm_larger(stalled - stalled_before, 0), useful);
        stalled_before = stalled;
        totals->bin_max[i] = pm_larger(totals->bin_max[i], useful);
        before = after;
    }
}

void pm_summary_add_syncs(struct pm_summary_syncs *syncs, const struct pm_reading *rank)
{
    const struct pm_page *page = rank->page;
    uint32_t kept = pm_at_most(page->syncs_kept, PM_SYNCS);
    bool first = syncs->ranks++ == 0;
    double sampled = 0;

    if (first) {
        syncs->seen = page->syncs_seen;
        syncs->kept = kept;
    }
    syncs->mismatch |=
        syncs->seen != page->syncs_seen || syncs->kept != kept || page->syncs_overlap;
    for (uint32_t i = 0; i < kept; i++) {
        const struct pm_sync *sync = &page->syncs[i];
        float useful = (float)((double)sync->useful * rank->tick);
        float duration = (float)((double)sync->duration * rank->tick);
        pm_merge_sync(&syncs->sync[i],
                      &(struct pm_sync_sum){useful, duration, duration, sync->call}, first);
        sampled += useful;
    }
    for (int call = 0; kept && call < PM_CALLS; call++)
        syncs->time[call] += (double)page->sync_ticks[call] * rank->tick;
    syncs->sampled_useful_max = pm_larger(syncs->sampled_useful_max, sampled);
    syncs->tail_max =
        pm_larger(syncs->tail_max, rank->useful - (double)page->sync_useful * rank->tick);
}
