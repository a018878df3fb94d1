/* The yardstick for a call's cost: no tool can time a call with less than two clock reads. */
#ifndef BENCH_READS_H
#define BENCH_READS_H

#include "lib/model/clock.h"
#include "work.h"

/* The time of two reads of the cycle counter, as the mean over a millisecond or two. */
static inline double two_reads_ns(void)
{
    enum { PAIRS = 100000 };
    static volatile uint64_t ticks;
    double start = now();

    for (int i = 0; i < PAIRS; i++) {
        uint64_t from = pm_cycle_counter();
        ticks += pm_cycle_counter() - from;
    }
    return (now() - start) * 1e9 / PAIRS;
}

#endif
