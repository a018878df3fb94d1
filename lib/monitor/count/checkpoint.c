#include "lib/monitor/count/checkpoint.h"

#include "lib/monitor/count/shared.h"
#include "lib/monitor/count/suspend.h"
#include "lib/monitor/count/timeline.h"

enum { PERIOD_NS = 4000000 };

static void review(struct pm_thread *t, uint64_t now)
{
    t->review_due = now + pm_ticks(PERIOD_NS);
    pm_suspend_cut_leads(&pm_counting.leads, now);
    if (t->number < PM_LANES) {
        if (!t->has_joined)
            pm_leads_join(&pm_counting.leads, t->number, pm_own_task(), now);
        t->has_joined = true;
        pm_leads_review(&pm_counting.leads, t->number, now);
    }
    pm_resources_update(&pm_counting.resources, now);
}

static void checkpoint(struct pm_thread *t, uint64_t now, bool last)
{
    struct pm_page *page = pm_rank.page;

    pm_suspend_cut(t, now);
    /* If another thread is here, this one comes back at its next call. */
    if (PM_LOAD(pm_rank.stopped) || atomic_exchange(&pm_counting.in_checkpoint, true))
        return;
    if (now >= t->review_due || last)
        review(t, now);
    t->due = t->review_due;
    if (t->number == pm_page_lead(page)) {
        int tid = pm_counting.leads.candidates[t->number].task.tid;

        t->due = pm_least(t->due, pm_meter_update(&pm_counting.meter, tid, now, last));
        t->due = pm_least(t->due, pm_timeline_mark(page, now));
    }
    if (last)
        pm_meter_skip(&pm_counting.meter);
    t->quick_until = pm_rank.clock == PM_CLOCK_COUNTER ? t->due : 0;
    if (pm_rank.stopped) /* another thread may have cleared it just before */
        t->quick_until = 0;
    PM_STORE(pm_counting.in_checkpoint, false);
}

void pm_checkpoint(struct pm_thread *t, uint64_t now)
{
    checkpoint(t, now, false);
}

void pm_last_checkpoint(struct pm_thread *t)
{
    checkpoint(t, pm_now(), true);
}

void pm_checkpoint_outside_mpi(void)
{
    struct pm_thread *t = popmeter_preload_thread;
    uint64_t now = t && !t->frame ? pm_now() : 0;

    /* A series of polls has its own checkpoints, at which its waiting is up to date. */
    if (now && now >= t->due && !t->polling.state)
        pm_checkpoint(t, now);
}
