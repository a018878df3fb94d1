#include "lib/monitor/count/counting.h"

#include "lib/monitor/count/checkpoint.h"
#include "lib/monitor/count/handles.h"
#include "lib/monitor/count/own_cost.h"
#include "lib/monitor/count/suspend.h"
#include "lib/monitor/count/timeline.h"
#include "lib/monitor/count/timing.h"

enum { SLOW_CLOCK_NS = 2000, FIRST_MARK_NS = 20000 };

bool pm_counting_prepare(void)
{
    struct pm_page *page = pm_rank.page;

    pm_clock_calibrate();
    if (!(page->ns_per_tick > 0) || pm_measure_clock() > pm_ticks(SLOW_CLOCK_NS))
        return false;
    pm_threads_start();
    pm_counting.polls = pm_poll_config(page->ns_per_tick, pm_clock_step(pm_rank.clock),
                                       pm_measure_wrappers(&pm_first_thread));
    pm_sites_start(&pm_counting.sites, page, pm_rank.preload->start_dir);
    pm_counting.syncs = (struct pm_syncs){.page = page, .concurrent = pm_rank.concurrent};
    pm_leads_start(&pm_counting.leads, page);
    pm_meter_start(&pm_counting.meter, page);
    pm_resources_start(&pm_counting.resources, page, pm_rank.preload->setting("POPMETER_COUNTERS"));
    pm_timeline_start(page, pm_ticks(FIRST_MARK_NS));
    return true;
}

static void set_stopped(bool stopped)
{
    pm_rank.stopped = stopped;
    pm_rank.slow_path = stopped || pm_rank.clock != PM_CLOCK_COUNTER;
    for (struct pm_thread *t = pm_threads(); t; t = t->next)
        t->quick_until = 0;
}

/* Runs the elapsed time as if it had read zero at the tick `origin`. */
static void run_elapsed_time(uint64_t origin)
{
    pm_rank.page->elapsed = origin * 2 + 1;
    pm_first_thread.due = 0;
}

void pm_counting_start(void)
{
    pm_counting.polls.time_every_poll = pm_rank.time_every_poll;
    pm_suspend_start();
    run_elapsed_time(pm_now());
    pm_rank.page->phase = PM_RUNNING;
    pm_rank.measuring = true;
    set_stopped(false);
    pm_checkpoint(&pm_first_thread, pm_now());
}

void pm_counting_pause(bool paused)
{
    if (!pm_rank.measuring || popmeter_preload_thread != &pm_first_thread ||
        pm_first_thread.frame || paused == pm_rank.stopped)
        return;
    pm_stop_polling(&pm_first_thread);
    if (paused)
        pm_last_checkpoint(&pm_first_thread);
    pm_suspend_cut_elapsed(pm_now());
    uint64_t now = pm_now(), elapsed = pm_watch_value(pm_rank.page->elapsed, now);
    if (paused)
        pm_rank.page->elapsed = elapsed * 2;
    else
        run_elapsed_time(now - elapsed);
    set_stopped(paused);
    pm_checkpoint(&pm_first_thread, pm_now());
}

void pm_counting_disable(void)
{
    set_stopped(true);
    pm_rank.measuring = false;
}

void pm_counting_stop(void)
{
    if (popmeter_preload_thread == &pm_first_thread && !pm_rank.stopped) {
        if (pm_first_thread.frame)
            pm_abandon_call(&pm_first_thread);
        pm_stop_polling(&pm_first_thread);
        pm_last_checkpoint(&pm_first_thread);
    }
    pm_suspend_cut_elapsed(pm_now());
    pm_rank.page->elapsed = pm_watch_value(pm_rank.page->elapsed, pm_now()) * 2;
    pm_counting_disable();
}

void pm_counting_finish(void)
{
    struct pm_page *page = pm_rank.page;

    pm_resources_finish(&pm_counting.resources);
    pm_meter_finish(&pm_counting.meter);
    for (struct pm_thread *t = pm_threads(); t; t = t->next) {
        for (int i = 0; i < PM_COMMS; i++)
            pm_peers_translate(t, &t->comms[i]);
        if (t->frame)
            pm_abandon_call(t);
        if (t->number == PM_LANES) {
            pm_lane_add(&page->lanes[PM_LANES - 1], t->lane);
            page->lanes_used = PM_LANES;
        }
    }
    pm_clock_calibrate();
    page->phase = PM_FINISHED;
}
