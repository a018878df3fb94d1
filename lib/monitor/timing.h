/* The hot path: two clock reads around a call, with no lock, allocation or system call.
 *
 * Reading the cycle counter waits for the instructions before it and overlaps with those after it.
 * So next to nothing is done before a call, and all the counting comes after the second read.
 * The calls that programs make by the million have this inlined, for as long as nothing unusual is
 * going on; any other goes through pm_enter and pm_leave. */
#ifndef PM_TIMING_H
#define PM_TIMING_H

#include "lib/monitor/thread.h"

#pragma GCC visibility push(hidden)

#define PM_INLINE static inline __attribute__((always_inline))

/* The stack pointer of whoever called the function that this is inlined into. */
PM_INLINE uintptr_t pm_frame(void)
{
    return (uintptr_t)__builtin_dwarf_cfa();
}

PM_INLINE uint64_t pm_site_key(int call, const void *caller)
{
    return (uint64_t)(uintptr_t)caller * PM_CALLS_MAX + call;
}

/* A call that has ended. */
struct pm_ended {
    struct pm_counter *counter;
    uint64_t ticks;
    uint64_t outside; /* the clock's reading at its start, less the thread's MPI time until then */
};

/* Returns the calling thread, or NULL for a call that is not to be counted: one that MPI or another
 * tool makes from inside a call, or any while the rank is not measured. */
struct pm_thread *pm_enter(uint64_t key, uintptr_t frame);
struct pm_ended pm_leave(struct pm_thread *t);

/* The first step of pm_enter, which also clears up after a call that an exception has left. */
struct pm_thread *pm_admit(uintptr_t frame);

/* The second: the key with the program's own line in place of a Fortran binding's. */
uint64_t pm_true_key(struct pm_thread *t, uint64_t key);

/* The slot of a call site that is not at its first place in the table. See sites.c. */
unsigned pm_find_site(uint64_t key);

/* Adds the points that are due to the timeline. See timeline.c. */
void pm_mark_timeline(struct pm_thread *t, uint64_t now);

/* Whether a call can do without pm_admit and pm_true_key, and may use the cycle counter. */
PM_INLINE bool pm_is_usual(const struct pm_thread *t)
{
    return t && !(t->frame | (uintptr_t)popmeter_preload_caller | PM_LOAD(pm_rank.unusual));
}

PM_INLINE unsigned pm_slot(const struct pm_thread *t, uint64_t key)
{
    unsigned slot = key * PM_GOLDEN >> (64 - __builtin_ctz(PM_SITES));
    return PM_LIKELY(PM_LOAD(t->sites[slot].key) == key) ? slot : pm_find_site(key);
}

PM_INLINE void pm_begin(struct pm_thread *t, uint64_t key, uintptr_t frame, uint64_t now)
{
    struct pm_lane *lane = t->lane;

    t->frame = frame;
    PM_STORE(lane->key, key);
    PM_STORE(lane->entered, now);
    PM_STORE(lane->mpi, (now - t->mpi) * 2 + 1);
}

PM_INLINE struct pm_ended pm_stop_watch(struct pm_thread *t, uint64_t now)
{
    struct pm_lane *lane = t->lane;
    uint64_t entered = PM_LOAD(lane->entered);
    /* Counters of different cores may be a few ticks apart. */
    struct pm_ended ended = {NULL, PM_LIKELY(now > entered) ? now - entered : 0, entered - t->mpi};

    t->mpi += ended.ticks;
    PM_STORE(lane->mpi, t->mpi * 2);
    t->frame = 0;
    if (PM_UNLIKELY(now >= t->next_mark))
        pm_mark_timeline(t, now);
    return ended;
}

PM_INLINE struct pm_ended pm_end(struct pm_thread *t, uint64_t now)
{
    struct pm_counter *counter = &t->lane->counters[pm_slot(t, PM_LOAD(t->lane->key))];
    struct pm_ended ended = pm_stop_watch(t, now);

    counter->count++;
    counter->ticks += ended.ticks;
    if (PM_UNLIKELY(ended.ticks > counter->longest))
        counter->longest = ended.ticks;
    ended.counter = counter;
    return ended;
}

#pragma GCC visibility pop

#endif
