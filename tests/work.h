/* For test programs that time their own work, which is the truth that a report is held to. */
#ifndef TEST_WORK_H
#define TEST_WORK_H

#include <stdio.h>
#include <time.h>

static double worked; /* seconds */

static inline double now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (double)t.tv_sec + (double)t.tv_nsec * 1e-9;
}

static inline void work(double ms)
{
    double from = now(), to;
    do
        to = now();
    while (to - from < ms * 1e-3);
    worked += to - from;
}

static inline void print_truth(int rank, double started)
{
    printf("truth %d %.6f %.6f\n", rank, worked, now() - started);
    fflush(stdout);
}

#endif
