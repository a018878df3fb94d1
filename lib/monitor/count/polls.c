#include "lib/monitor/count/polls.h"

#include "lib/monitor/count/checkpoint.h"
#include "lib/monitor/count/suspend.h"

struct pm_thread *pm_poll_begin_batch(uint64_t key, uintptr_t frame)
{
    struct pm_thread *t = popmeter_preload_thread;
    bool in_gap = t && t->polling.state == PM_POLL_GAP;
    uint64_t now = in_gap ? pm_clock_read_in_order(pm_rank.clock) : 0;

    if (!(t = pm_counted_thread(key, frame)))
        return NULL;
    if (!in_gap) {
        pm_stop_polling(t); /* of a thread that has ended and left its state to this one */
        now = pm_now();
    }
    pm_suspend_cut_polls(t, now);
    struct pm_gap_readings *gap = &popmeter_preload_note.gap;
    bool interpreted = in_gap && pm_site_is_interpreted(&pm_counting.sites, pm_slot(key));
    uint64_t waited = pm_polling_begin_batch(&t->polling, &pm_counting.polls, t->lane, now,
                                             pm_gap_ticks(gap, now), interpreted);
    gap->wanted = false;
    if (waited)
        pm_add_waiting(t, waited);
    if (now >= t->due)
        pm_checkpoint(t, now);
    if (t->polling.batch == 1)
        pm_start_watch(t, key, frame, now);
    else
        pm_start_untimed(t, key, frame);
    return t;
}

int pm_poll_leave_slowly(struct pm_thread *t, uintptr_t frame, int status, bool found)
{
    bool timed = t->frame == frame;

    if ((t->frame & ~PM_UNTIMED) != frame || !t->polling.left) /* it has been abandoned */
        return status;
    if (!timed) {
        t->frame = 0;
        pm_count_call(t);
    }
    if (--t->polling.left && !found)
        return status;
    uint64_t now = pm_now();
    pm_suspend_cut_polls(t, now);
    uint64_t ticks = timed ? pm_end_call(t, now).ticks : 0;
    uint64_t waited = pm_polling_end_batch(&t->polling, &pm_counting.polls, t->lane, now,
                                           found ? PM_POLL_FOUND : PM_POLL_FAILED);
    /* A checkpoint has been added to a timed poll, so the gap must begin after it. */
    if (timed)
        t->polling.since = PM_LOAD(t->lane->entered) + ticks;
    else
        pm_add_waiting(t, waited);
    if (!found) {
        struct pm_gap_readings *gap = &popmeter_preload_note.gap;
        gap->wanted = true;
        gap->clock = pm_rank.clock;
        pm_gap_begin(gap);
    }
    return status;
}
