/* Preloaded with and without the monitor, to make a benchmark's output repeatable and to let
 * MPICH, which otherwise spins, run more ranks than there are cores. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sched.h>
#include <stddef.h>

double MPI_Wtime(void)
{
    static double calls;
    return ++calls;
}

unsigned ucp_worker_progress(void *worker)
{
    static unsigned (*progress)(void *);

    if (!progress)
        *(void **)&progress = dlsym(RTLD_NEXT, "ucp_worker_progress");
    unsigned events = progress(worker);
    if (!events)
        sched_yield();
    return events;
}
