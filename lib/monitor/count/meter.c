#include "lib/monitor/count/meter.h"

#include "lib/model/calls.h"
#include "lib/pages/proc.h"

enum {
    READING_NS = 4000000, /* between full readings, on average */
    BURST = 4,            /* of those that may follow a long stretch more closely */
    LOOK_NS = 100000,
    CLOSELY_MAX_NS = 1000000000,
    CLOSELY_PER_OFF_CORE = 50, /* so it looks closely all the time from 2% off the core */
};

static uint64_t ticks(const struct pm_meter *meter, double ns)
{
    return (uint64_t)(ns / meter->page->ns_per_tick);
}

void pm_meter_start(struct pm_meter *meter, struct pm_page *page)
{
    *meter = (struct pm_meter){.page = page, .schedstat.fd = -1};
    pm_proc_open(&meter->io, 0, "io");
    page->activity.sources = PM_SOURCE_CPU | PM_SOURCE_QUEUE | PM_SOURCE_IO;
}

static bool is_told(struct pm_meter *meter, enum pm_activity_source source, bool told)
{
    if (!told)
        meter->page->activity.sources &= ~source;
    return told;
}

/* Unlike the CPU clock, this file does not prompt the scheduler to take the core away. */
static struct pm_schedstat look(struct pm_meter *meter)
{
    struct pm_schedstat stat = {0};
    char text[80];

    pm_proc_read(&meter->schedstat, text, sizeof text);
    return is_told(meter, PM_SOURCE_QUEUE, pm_parse_schedstat(text, &stat))
               ? stat
               : (struct pm_schedstat){0};
}

static struct pm_progress progress(const struct pm_page *page, uint64_t now)
{
    uint64_t elapsed = pm_watch_value(page->elapsed, now);

    return (struct pm_progress){elapsed, pm_excess(elapsed, pm_page_mpi(page, now)),
                                page->omp_waited};
}

/* Returns the ticks for which the lead was off its core. */
static uint64_t take_reading(struct pm_meter *meter, struct pm_progress at, uint64_t queued_ns)
{
    const struct pm_page *page = meter->page;
    struct pm_activity *activity = &meter->page->activity;
    struct pm_usage usage = activity->last;
    struct pm_io_counts own = pm_proc_own_io();
    int call = (int)(page->lanes[pm_page_lead(page)].key % PM_CALLS_MAX);
    struct pm_activity_hints hints = {page->ns_per_tick, meter->looked,
                                      pm_call_kind(call) == PM_KIND_IO, page->omp_threads > 1};
    uint64_t off_core = 0;
    char text[256];

    usage.at = at;
    usage.queued_ns = queued_ns;
    is_told(meter, PM_SOURCE_CPU, pm_read_usage(&usage));
    pm_proc_read(&meter->io, text, sizeof text);
    if (!is_told(meter, PM_SOURCE_IO, pm_parse_io(text, &own, &usage.io)))
        usage.io = activity->last.io;

    activity->version++;
    if (meter->has_start)
        off_core = pm_activity_add(activity, &usage, &hints);
    else
        activity->last = usage;
    activity->own_io = pm_proc_own_io();
    activity->version++;
    meter->has_start = true;
    return off_core;
}

static uint64_t later(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

uint64_t pm_meter_update(struct pm_meter *meter, int tid, uint64_t now, bool force)
{
    if (meter->page->activity.lead_tid != tid) {
        pm_proc_close(&meter->schedstat);
        pm_proc_open(&meter->schedstat, tid, "schedstat");
        meter->page->activity.lead_tid = tid;
        meter->has_start = false;
    }
    force |= !meter->has_start;
    if (now < meter->due && !force)
        return meter->due;
    struct pm_schedstat stat = look(meter);
    struct pm_progress at = progress(meter->page, now);
    uint64_t pause = ticks(meter, LOOK_NS), period = ticks(meter, READING_NS);
    bool switched = stat.turns != meter->turns;

    if (switched || force || now >= meter->reading_due) {
        uint64_t off_core = take_reading(meter, at, stat.queued_ns);
        uint64_t most = ticks(meter, CLOSELY_MAX_NS);
        uint64_t closely = pm_excess(meter->closely_until, now) +
                           (switched ? CLOSELY_PER_OFF_CORE * pm_least(off_core, most) : 0);

        meter->closely_until = now + pm_least(closely, most);
        meter->budget_until = later(meter->budget_until, pm_excess(now, BURST * period)) + period;
        meter->budget_until = pm_least(meter->budget_until, now + period);
        pause *= 2;
        meter->reading_due = later(meter->budget_until, now + pause);
    }
    meter->turns = stat.turns;
    meter->looked = at;
    return meter->due = now < meter->closely_until ? now + pause : meter->reading_due;
}

void pm_meter_skip(struct pm_meter *meter)
{
    meter->has_start = false;
}

void pm_meter_finish(struct pm_meter *meter)
{
    pm_proc_close(&meter->schedstat);
    pm_proc_close(&meter->io);
}
