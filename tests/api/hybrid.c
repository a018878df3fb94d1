/* A region that is half serial and half a parallel one. */
#include <unistd.h>

#include "probe.h"

int main(void)
{
    popmeter_metrics_t m = POPMETER_METRICS_INIT;
    popmeter_region_t *solve = popmeter_region("solve");

    start_mpi(MPI_THREAD_FUNNELED);
    popmeter_region_begin(solve);
    usleep(40000);
#pragma omp parallel num_threads(2 + rank)
    usleep(40000 + 20000 * rank);
    MPI_Barrier(MPI_COMM_WORLD);
    popmeter_region_end(solve);
    EXPECT(popmeter_collect(solve, &m), POPMETER_OK);
    print_metrics("solve", &m);
    MPI_Finalize();
}
