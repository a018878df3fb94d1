#include "lib/monitor/count/suspend.h"

#include "lib/pages/suspensions.h"

enum { PERIOD_NS = 10000000 };

_Atomic uint64_t pm_suspend_due = UINT64_MAX;
static uint64_t leads_cut_until;

void pm_suspend_start(void)
{
    struct pm_page *page = pm_rank.page;

    page->suspensions = pm_suspensions_map(page);
    page->cut_until = leads_cut_until = pm_now();
    pm_suspend_cut_elapsed(page->cut_until);
}

void pm_suspend_cut_elapsed(uint64_t now)
{
    struct pm_page *page = pm_rank.page;

    if (!page->suspensions)
        return;
    pm_cut_elapsed(page->suspensions, page, now);
    pm_suspend_due = now + pm_ticks(PERIOD_NS);
}

void pm_suspend_cut(struct pm_thread *t, uint64_t now)
{
    const struct pm_page *page = pm_rank.page;

    pm_suspend_cut_elapsed(now);
    if (page->suspensions)
        pm_cut_call(page->suspensions, page, t->lane, now);
}

static uint64_t suspended_since(uint64_t from, uint64_t now)
{
    const struct pm_page *page = pm_rank.page;

    return page->suspensions ? pm_suspended_in_span(page->suspensions, page, from, now) : 0;
}

void pm_suspend_cut_leads(struct pm_leads *leads, uint64_t now)
{
    uint64_t ticks = suspended_since(leads_cut_until, now);

    leads_cut_until += pm_excess(now, leads_cut_until);
    for (int lane = 0; ticks && lane < PM_LANES; lane++) {
        leads->candidates[lane].joined += ticks;
        leads->candidates[lane].last.now += ticks;
    }
}

void pm_suspend_move_polls(struct pm_thread *t, uint64_t now)
{
    t->polling.since += suspended_since(t->polling.since, now);
}

void pm_suspend_totals(const struct pm_page *page, uint64_t now, int64_t totals[PM_TOTALS])
{
    const struct pm_suspensions *log = pm_rank.page->suspensions;

    if (now >= pm_suspend_due)
        pm_suspend_cut_elapsed(now);
    pm_page_totals(page, now, totals);
    if (log && log->count)
        pm_cut_totals(log, page, now, totals);
}
