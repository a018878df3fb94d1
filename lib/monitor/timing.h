/* The hot path: two clock reads around a call, with no lock, allocation or system call.
 *
 * Each step comes inlined, for the calls that programs make by the million, and as a function. */
#ifndef PM_TIMING_H
#define PM_TIMING_H

#include "lib/monitor/thread.h"

#pragma GCC visibility push(hidden)

#define PM_INLINE static inline __attribute__((always_inline))

/* The slot of a call site that is not at its first place in the table. See sites.c. */
unsigned pm_find_site(uint64_t key);

/* Adds the points that are due to the timeline. See timeline.c. */
void pm_mark_timeline(struct pm_thread *t, uint64_t now);

/* Returns the calling thread, or NULL for a call that is not to be counted: one that MPI or another
 * tool makes from inside a call, or any while the rank is not measured. */
struct pm_thread *pm_enter(int call, const void *caller, uintptr_t frame);
void pm_leave(struct pm_thread *t);

/* The unusual cases of entering a poll, and any other call. */
struct pm_thread *pm_admit_poll(uintptr_t frame);
struct pm_thread *pm_admit(uintptr_t frame);

/* The stack pointer of whoever called the function that this is inlined into. */
PM_INLINE uintptr_t pm_frame(void)
{
    return (uintptr_t)__builtin_dwarf_cfa();
}

PM_INLINE bool pm_is_ready(const struct pm_thread *t)
{
    return t && !(t->frame | PM_LOAD(pm_rank.stopped));
}

PM_INLINE unsigned pm_count_call(struct pm_thread *t, int call, const void *caller, uintptr_t frame)
{
    t->returns_to = caller;
    if (PM_UNLIKELY(popmeter_preload_caller)) {
        caller = popmeter_preload_caller;
        popmeter_preload_caller = NULL;
    }
    uint64_t key = (uint64_t)(uintptr_t)caller * PM_CALLS_MAX + call;
    unsigned slot = key * PM_GOLDEN >> (64 - __builtin_ctz(PM_SITES));

    if (PM_UNLIKELY(PM_LOAD(t->sites[slot].key) != key))
        slot = pm_find_site(key);
    t->frame = frame;
    t->counter = &t->lane->counters[slot];
    t->counter->count++;
    return slot;
}

PM_INLINE void pm_start_watch(struct pm_thread *t, unsigned slot, uint64_t now)
{
    struct pm_lane *lane = t->lane;

    t->entered = now;
    PM_STORE(lane->slot, slot);
    PM_STORE(lane->entered, now);
    PM_STORE(lane->mpi, (now - t->mpi) * 2 + 1);
}

PM_INLINE void pm_stop_watch(struct pm_thread *t, uint64_t now)
{
    /* Counters of different cores may be a few ticks apart. */
    uint64_t ticks = PM_LIKELY(now > t->entered) ? now - t->entered : 0;
    struct pm_counter *counter = t->counter;

    t->ticks = ticks;
    t->mpi += ticks;
    PM_STORE(t->lane->mpi, t->mpi * 2);
    t->frame = 0;
    counter->ticks += ticks;
    if (PM_UNLIKELY(ticks > counter->longest))
        counter->longest = ticks;
    if (PM_UNLIKELY(now >= t->next_mark))
        pm_mark_timeline(t, now);
}

PM_INLINE struct pm_thread *pm_enter_inline(int call, const void *caller, uintptr_t frame)
{
    struct pm_thread *t = popmeter_preload_thread;

    if (PM_UNLIKELY(!pm_is_ready(t) || t->polling.ended) && !(t = pm_admit(frame)))
        return NULL;
    unsigned slot = pm_count_call(t, call, caller, frame);
    pm_start_watch(t, slot, pm_now());
    return t;
}

PM_INLINE void pm_leave_inline(struct pm_thread *t)
{
    pm_stop_watch(t, pm_now());
}

#pragma GCC visibility pop

#endif
