/* The hot path: two clock reads around a call, with no lock, allocation or system call.
 *
 * Reading the cycle counter waits for the instructions before it and overlaps with those after it.
 * So next to nothing is done before a call, and all the counting comes after the second read.
 * The calls that programs make by the million have the usual case inlined, in as few instructions
 * as possible: they compete with MPI's own for the processor's cache of decoded instructions. Any
 * other call or case goes through pm_enter and pm_end. */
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
    return t && !(t->frame | (uintptr_t)popmeter_preload_note.caller | PM_LOAD(pm_rank.unusual));
}

/* The calling thread if a call that is not a poll can be inlined, else NULL. */
PM_INLINE struct pm_thread *pm_ready_thread(void)
{
    struct pm_thread *t = popmeter_preload_note.ready;

    if (PM_LIKELY(t) && PM_LIKELY(!t->frame))
        return t;
    t = popmeter_preload_thread;
    if (!pm_is_usual(t) || t->polling.ended)
        return NULL;
    /* Other threads must see a pause, which cannot reach into their notes. */
    if (t->initializing)
        popmeter_preload_note.ready = t;
    return t;
}

PM_INLINE unsigned pm_first_slot(uint64_t key)
{
    return (uint32_t)key * (uint32_t)(PM_GOLDEN >> 32) >> (32 - __builtin_ctz(PM_SITES));
}

PM_INLINE unsigned pm_slot(const struct pm_thread *t, uint64_t key)
{
    unsigned slot = pm_first_slot(key);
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

/* Stops the watch and counts the call. */
struct pm_ended pm_end(struct pm_thread *t, uint64_t now);

/* pm_end in two steps, for a wrapper that then needs no call and saves few registers. The first
 * changes nothing, and returns false if there is more to do than the second does. */
PM_INLINE bool pm_can_end_quickly(const struct pm_thread *t, uint64_t now, struct pm_ended *ended)
{
    uint64_t key = PM_LOAD(t->lane->key), entered = PM_LOAD(t->lane->entered);
    struct pm_counter *counter = &t->lane->counters[pm_first_slot(key)];

    __asm__("" : "+r"(counter)); /* or the compiler works the address out again for each use */
    *ended = (struct pm_ended){counter, now - entered, entered - t->mpi};
    return PM_LIKELY(ended->counter->key == key) && PM_LIKELY(now < t->next_mark) &&
           PM_LIKELY(ended->ticks <= ended->counter->longest);
}

PM_INLINE void pm_end_quickly(struct pm_thread *t, struct pm_counter *counter, uint64_t ticks)
{
    struct pm_lane *lane = t->lane;
    uint64_t mpi = t->mpi += ticks;

    t->frame = 0;
    PM_STORE(lane->mpi, mpi * 2);
    counter->count++;
    counter->ticks += ticks;
}

#pragma GCC visibility pop

#endif
