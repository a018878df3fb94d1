#include "lib/monitor/count/timing.h"

#include "lib/monitor/count/checkpoint.h"
#include "lib/monitor/count/suspend.h"

struct pm_counting pm_counting;

static bool is_timing(const struct pm_thread *t)
{
    return PM_LOAD_OWN(t->lane->mpi) & 1;
}

struct pm_counter *pm_count_call(struct pm_thread *t)
{
    uint64_t key = PM_LOAD(t->lane->key);
    struct pm_counter *counter = &t->lane->counters[pm_slot(key)];

    counter->key = key;
    counter->count++;
    return counter;
}

void pm_add_waiting(struct pm_thread *t, uint64_t ticks)
{
    struct pm_lane *lane = t->lane;

    PM_STORE(lane->mpi, PM_LOAD(lane->mpi) + 2 * ticks);
    lane->counters[pm_slot(PM_LOAD(lane->key))].ticks += ticks;
}

/* It is not known when the call was left, so all the time since it began counts as useful. */
void pm_abandon_call(struct pm_thread *t)
{
    t->frame = 0;
    pm_polling_stop(&t->polling, t->lane);
    if (is_timing(t))
        pm_toggle_watch(t->lane, t->lane->entered);
    pm_count_call(t);
    pm_rank.page->dropped[PM_DROP_CALL_TIMES]++;
}

/* Whether the call with this key and frame is nested in the thread's unfinished one. If it is not,
 * the unfinished one is abandoned. */
static bool is_still_inside(struct pm_thread *t, uint64_t key, uintptr_t frame)
{
    int outer = (int)(PM_LOAD(t->lane->key) % PM_CALLS_MAX);

    if (pm_is_nested(&t->nesting, key * PM_CALLS_MAX + outer, frame, t->frame & ~PM_UNTIMED,
                     pm_rank.preload->next[outer]))
        return true;
    pm_abandon_call(t);
    return false;
}

__attribute__((noinline)) void pm_check_unfinished_call(void)
{
    struct pm_thread *t = popmeter_preload_thread;

    if (t && t->frame && !pm_rank.stopped)
        is_still_inside(t, pm_site_key(0, __builtin_return_address(0)), pm_frame());
}

struct pm_thread *pm_counted_thread(uint64_t key, uintptr_t frame)
{
    struct pm_thread *t = pm_rank.stopped ? NULL : pm_thread_self();

    return t && t->frame && is_still_inside(t, key, frame) ? NULL : t;
}

void pm_stop_polling(struct pm_thread *t)
{
    if (t->polling.state == PM_POLL_BATCH)
        pm_add_waiting(t, pm_polling_end_batch(&t->polling, &pm_counting.polls, t->lane, pm_now(),
                                               PM_OTHER_CALL));
    else if (t->polling.state == PM_POLL_GAP)
        pm_polling_stop(&t->polling, t->lane);
}

struct pm_thread *pm_enter_slowly(uint64_t key, uintptr_t frame)
{
    struct pm_thread *t = pm_counted_thread(key, frame);

    if (!t)
        return NULL;
    pm_stop_polling(t);
    uint64_t now = pm_now();
    if (now >= t->due) {
        pm_checkpoint(t, now);
        pm_slot(key); /* so that a call that never ends has a site, even in a new library */
    }
    pm_start_watch(t, key, frame, now);
    return t;
}

/* Returns the call's ticks. */
static uint64_t stop_watch(struct pm_thread *t, uint64_t now)
{
    if (now >= t->due) {
        pm_checkpoint(t, now);
        /* The scheduler tends to take the core during a checkpoint, which is part of the call. */
        now = pm_now();
        pm_suspend_cut(t, now);
    }
    uint64_t entered = PM_LOAD(t->lane->entered);
    uint64_t ticks = pm_excess(now, entered); /* different cores may be a few ticks apart */

    pm_toggle_watch(t->lane, entered + ticks);
    t->frame = 0;
    return ticks;
}

struct pm_ended pm_end_call(struct pm_thread *t, uint64_t now)
{
    uint64_t ticks = stop_watch(t, now);
    struct pm_counter *counter = pm_count_call(t);

    counter->ticks += ticks;
    if (ticks > counter->longest)
        counter->longest = ticks;
    return (struct pm_ended){counter, ticks};
}

struct pm_ended pm_leave_slowly(struct pm_thread *t, uint64_t cycles)
{
    return pm_end_call(t, pm_rank.clock == PM_CLOCK_COUNTER ? cycles : pm_now());
}

/* The caller takes the place of a wrapper, so the frame is an address just inside the caller's. */
__attribute__((noinline)) struct pm_thread *pm_own_time_begin(void)
{
    struct pm_thread *t = pm_counted_thread(0, pm_frame());

    if (t) {
        pm_stop_polling(t);
        pm_checkpoint_outside_mpi();
        pm_start_watch(t, pm_site_key(PM_MPI_Allreduce, NULL), pm_frame() + 2, pm_now());
    }
    return t;
}

void pm_own_time_end(struct pm_thread *thread)
{
    if (thread && is_timing(thread))
        stop_watch(thread, pm_now());
}
