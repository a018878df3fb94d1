/* The clock of a page. It is the same for every process of a node. */
#ifndef PM_CLOCK_H
#define PM_CLOCK_H

#include <time.h>

#include "lib/model/page.h"

static inline int64_t pm_clock_ns(clockid_t id)
{
    struct timespec t;
    clock_gettime(id, &t);
    return t.tv_sec * INT64_C(1000000000) + t.tv_nsec;
}

static inline uint64_t pm_cycle_counter(void)
{
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#else
    uint64_t value;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(value));
    return value;
#endif
}

static inline uint64_t pm_clock_read(enum pm_clock_kind kind)
{
    if (__builtin_expect(kind == PM_CLOCK_COUNTER, 1))
        return pm_cycle_counter();
    return pm_clock_ns(CLOCK_MONOTONIC);
}

/* The ticks by which the clock steps. On AArch64 the kernel's clock is the counter too, which may
 * be as slow as 25 MHz. */
static inline uint64_t pm_clock_step(enum pm_clock_kind kind)
{
    uint64_t hertz = 0;

#if defined(__aarch64__)
    __asm__("mrs %0, cntfrq_el0" : "=r"(hertz));
#endif
    return kind == PM_CLOCK_MONOTONIC && hertz ? (1000000000 + hertz - 1) / hertz : 1;
}

/* Lets no later instruction start until the earlier ones are done. */
static inline void pm_drain_pipeline(void)
{
#if defined(__x86_64__)
    __builtin_ia32_lfence();
#else
    __asm__ volatile("isb" ::: "memory");
#endif
}

/* A reading that no earlier instruction overlaps. A plain one would overtake a short piece of code.
 */
static inline uint64_t pm_clock_read_in_order(enum pm_clock_kind kind)
{
    pm_drain_pipeline();
    return pm_clock_read(kind);
}

#endif
