/* Times and counts a call: two clock reads around it, with no lock, allocation or system call.
 * Every wrapper but a poll's has pm_enter and pm_leave inlined, for all threads and languages.
 *
 * Reading the cycle counter waits for the instructions before it and overlaps with those after it.
 * So little is done before a call, and the counting comes after the second read.
 *
 * A `key` names a call site (see sites.h), and a `frame` is the wrapper's pm_frame(). */
#ifndef PM_TIMING_H
#define PM_TIMING_H

#include "lib/monitor/count/shared.h"
#include "lib/monitor/count/thread.h"

#define PM_SLOW __attribute__((noinline, cold))

/* A call that has ended. `counter` is its site's. It is NULL if the call is not counted, or was
 * abandoned and its coroutine has been resumed. */
struct pm_ended {
    struct pm_counter *counter;
    uint64_t ticks;
};

/* pm_enter and pm_leave for all that is not the common case. The first returns the calling thread,
 * or NULL if the call is not to be counted. The second is given the cycle counter. */
PM_SLOW struct pm_thread *pm_enter_slowly(uint64_t key, uintptr_t frame);
PM_SLOW struct pm_ended pm_leave_slowly(struct pm_thread *t, uint64_t cycles);

/* Stops the stopwatch at `now` and counts the call. */
struct pm_ended pm_end_call(struct pm_thread *t, uint64_t now);

/* The calling thread if its call is to be counted. It is not if the rank is not being measured, or
 * MPI or another tool makes the call from inside another. */
struct pm_thread *pm_counted_thread(uint64_t key, uintptr_t frame);

/* Counts one call at the site of the lane's key, and returns that site's counter. */
struct pm_counter *pm_count_call(struct pm_thread *t);

/* Adds waiting that the stopwatch has not seen to the lane, and to the site of its key. */
void pm_add_waiting(struct pm_thread *t, uint64_t ticks);

/* Ends the thread's series of polls, if it is in one. */
void pm_stop_polling(struct pm_thread *t);

/* Counts the thread's unfinished call, without its time. An exception or a longjmp has left the
 * call, or the thread has ended or has switched to another coroutine. */
void pm_abandon_call(struct pm_thread *t);

/* Abandons the calling thread's unfinished call if the thread is no longer inside it. For entry
 * points other than wrappers that depend on whether the thread is in MPI. */
void pm_check_unfinished_call(void);

/* The monitor's own communication between these two counts as MPI time, but not as a call. Pass the
 * first's result, which may be NULL, to the second. */
struct pm_thread *pm_own_time_begin(void);
void pm_own_time_end(struct pm_thread *thread);

/* The stack pointer of whoever called the function that this is inlined into. */
PM_INLINE uintptr_t pm_frame(void)
{
    return (uintptr_t)__builtin_dwarf_cfa();
}

/* The key of the wrapper's call. If a Fortran binding makes it, the site is where the program
 * called the binding. */
PM_INLINE uint64_t pm_take_key(int call, const void *return_address)
{
    const void *caller = popmeter_preload_note.caller;

    popmeter_preload_note.caller = NULL;
    return pm_site_key(call, caller ? caller : return_address);
}

/* The index of a site in the page's sites and in each lane's counters. */
PM_INLINE unsigned pm_slot(uint64_t key)
{
    unsigned slot = pm_first_slot(key);

    return PM_LIKELY(PM_LOAD(pm_rank.page->sites[slot].key) == key)
               ? slot
               : pm_sites_find(&pm_counting.sites, key);
}

/* The counter of the lane's key if it is in the first place to look, else NULL. */
PM_INLINE struct pm_counter *pm_known_counter(struct pm_lane *lane)
{
    uint64_t key = PM_LOAD_OWN(lane->key);
    struct pm_counter *counter = &lane->counters[pm_first_slot(key)];

    (void)PM_IN_REGISTER(counter);
    if (!counter)
        __builtin_unreachable();
    return PM_LIKELY(counter->key == key) ? counter : NULL;
}

PM_INLINE void pm_start_watch(struct pm_thread *t, uint64_t key, uintptr_t frame, uint64_t now)
{
    struct pm_lane *lane = t->lane;

    t->frame = frame;
    PM_STORE(lane->key, key);
    PM_STORE(lane->entered, now);
    pm_toggle_watch(lane, now);
}

/* Starts to time a call of the thread `t`, which may be NULL. Returns false, having done nothing,
 * if that takes pm_enter_slowly. */
PM_INLINE bool pm_enter(struct pm_thread *t, uint64_t key, uintptr_t frame)
{
    if (PM_UNLIKELY(!t) || PM_UNLIKELY(t->frame | t->polling.state))
        return false;
    uint64_t now = pm_cycle_counter();

    if (PM_UNLIKELY(now >= PM_LOAD_OWN(t->quick_until)))
        return false;
    pm_start_watch(t, key, frame, now);
    return true;
}

/* Stops the stopwatch and counts the call. */
PM_INLINE struct pm_ended pm_leave(struct pm_thread *t, uintptr_t frame)
{
    if (PM_UNLIKELY(!t) || PM_UNLIKELY(t->frame != frame))
        return (struct pm_ended){0};
    uint64_t now = pm_cycle_counter();
    struct pm_lane *lane = t->lane;
    struct pm_counter *counter = pm_known_counter(lane);
    uint64_t ticks = now - PM_LOAD_OWN(lane->entered);

    if (PM_UNLIKELY(!counter) || PM_UNLIKELY(now >= PM_LOAD_OWN(t->quick_until)) ||
        PM_UNLIKELY(ticks > counter->longest))
        return pm_leave_slowly(t, now);
    pm_toggle_watch(lane, now);
    t->frame = 0;
    counter->count++;
    counter->ticks += ticks;
    return (struct pm_ended){counter, ticks};
}

#endif
