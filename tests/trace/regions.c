/* Regions that overlap, one that another thread closes, and a call while the monitor is paused. */
#include <mpi.h>
#include <popmeter.h>
#include <pthread.h>

#include "work.h"

static void *close_region(void *region)
{
    popmeter_region_end(region);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t helper;
    int level;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    popmeter_region_t *outer = popmeter_region("outer");
    popmeter_region_t *inner = popmeter_region("a \"b\"\nEVENT_TYPE é");
    popmeter_region_t *shared = popmeter_region("closed elsewhere");

    popmeter_region_begin(outer);
    work(5);
    popmeter_region_begin(inner);
    MPI_Barrier(MPI_COMM_WORLD);
    popmeter_region_end(outer);
    MPI_Barrier(MPI_COMM_WORLD);
    popmeter_region_end(inner);

    popmeter_region_begin(shared);
    pthread_create(&helper, NULL, close_region, shared);
    pthread_join(helper, NULL);

    MPI_Pcontrol(0);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Pcontrol(1);
    MPI_Finalize();
    return 0;
}
