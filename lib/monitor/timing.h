/* The hot path: two clock reads around a call, with no lock, allocation or system call.
 *
 * Reading the cycle counter waits for the instructions before it and overlaps with those after it.
 * So next to nothing is done before a call, and all the counting comes after the second read.
 * The calls that programs make by the million have the usual case inlined, in as few instructions
 * as possible: on a core that shares its other hardware thread, each costs most of a cycle. Any
 * other call or case goes through pm_enter and pm_end. */
#ifndef PM_TIMING_H
#define PM_TIMING_H

#include "lib/monitor/thread.h"

#pragma GCC visibility push(hidden)

#define PM_INLINE static inline __attribute__((always_inline))

/* Keeps the compiler from taking a value apart into more instructions. */
#define PM_IN_REGISTER(variable)                                                                   \
    ({                                                                                             \
        __asm__("" : "+r"(variable));                                                              \
        variable;                                                                                  \
    })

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
    uint64_t watch; /* the lane's during the call, which grows with the time outside MPI alone */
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

/* Whether a call that is not a poll can be inlined. The thread is then pm_first_thread: another one
 * would not see a pause, which cannot reach into its note. */
PM_INLINE bool pm_is_ready(void)
{
    return PM_LIKELY(popmeter_preload_note.ready) && PM_LIKELY(!pm_first_thread.frame);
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

/* Starts the lane's watch if it is stopped, and stops it if it runs. Returns what it held. */
PM_INLINE uint64_t pm_flip_watch(struct pm_lane *lane, uint64_t now)
{
    uint64_t watch = PM_OWN(lane->mpi);
    uint64_t running = now * 2 + 1;

    PM_STORE(lane->mpi, PM_IN_REGISTER(running) - watch);
    return watch;
}

PM_INLINE void pm_begin(struct pm_thread *t, struct pm_lane *lane, uint64_t key, uintptr_t frame,
                        uint64_t now)
{
    t->frame = frame;
    PM_STORE(lane->key, key);
    PM_STORE(lane->entered, now);
    pm_flip_watch(lane, now);
}

/* Stops the watch and counts the call. */
struct pm_ended pm_end(struct pm_thread *t, uint64_t now);

/* pm_end in the usual case, for a wrapper that then needs no call and saves few registers. `extra`
 * ticks before the call count as its own. False, with nothing done, in any other case. */
PM_INLINE bool pm_end_quickly(struct pm_thread *t, struct pm_lane *lane, uint64_t now,
                              uint64_t extra)
{
    uint64_t key = PM_OWN(lane->key), ticks = now - PM_OWN(lane->entered);
    struct pm_counter *counter = &lane->counters[pm_first_slot(key)];

    if (PM_UNLIKELY(PM_IN_REGISTER(counter)->key != key) || PM_UNLIKELY(now >= t->next_mark) ||
        PM_UNLIKELY(ticks > counter->longest))
        return false;
    pm_flip_watch(lane, now + extra);
    t->frame = 0;
    counter->count++;
    counter->ticks += ticks + extra;
    return true;
}

#pragma GCC visibility pop

#endif
