/* A library with OpenMP, such as a Python package loads with RTLD_LOCAL. */
#include <omp.h>
#include <unistd.h>

#ifdef WITH_HELPER
void meet(void);
#else
__attribute__((noinline)) void meet(void)
{
#pragma omp barrier
    usleep(0);
}
#endif

#ifndef HELPER
static _Atomic int arrived, saw_all;

/* The region, and the barrier that ends it, are tail calls. */
void start(void)
{
#pragma omp parallel num_threads(2)
    {
        usleep(omp_get_thread_num() * 50000);
        arrived++;
        meet();
        saw_all += arrived % 2 == 0;
#pragma omp barrier
    }
}

int result(void)
{
    return saw_all;
}

/* The loader's lock is held while this runs. */
__attribute__((constructor)) static void at_load(void)
{
    start();
}
#endif
