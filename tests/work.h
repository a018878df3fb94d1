/* For test programs that time their own work, which is the truth that a report is held to. */
#ifndef TEST_WORK_H
#define TEST_WORK_H

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double worked; /* seconds */
static double work_scale = 1;

/* An emulator takes milliseconds over code that it sees for the first time, so it gets more work.
 */
__attribute__((constructor)) static void read_work_scale(void)
{
    const char *text = getenv("TEST_WORK_SCALE");

    if (text)
        work_scale = strtod(text, NULL);
}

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
    while (to - from < ms * 1e-3 * work_scale);
    worked += to - from;
}

static inline void print_truth(int rank, double started)
{
    printf("truth %d %.6f %.6f\n", rank, worked, now() - started);
    fflush(stdout);
}

#endif
