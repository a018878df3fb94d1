/* Marks a phase, and asks how well it ran.
 *
 *     mpicc regions.c -o regions $(pkg-config --cflags --libs popmeter)
 *     popmeter run -- mpiexec -n 2 ./regions
 */
#include <mpi.h>
#include <popmeter.h>
#include <stdio.h>

static void compute(double seconds)
{
    for (double until = MPI_Wtime() + seconds; MPI_Wtime() < until;)
        continue;
}

int main(int argc, char **argv)
{
    popmeter_region_t *solve = popmeter_region("solve");
    popmeter_metrics_t metrics = POPMETER_METRICS_INIT;
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 10; step++) {
        popmeter_region_begin(solve);
        compute(0.005 * (rank + 1));
        MPI_Barrier(MPI_COMM_WORLD);
        popmeter_region_end(solve);
    }

    int code = popmeter_collect(solve, &metrics);
    if (rank == 0 && code == POPMETER_OK)
        printf("solve: load balance %.2f\n", metrics.load_balance);
    else if (rank == 0)
        printf("no metrics: %s\n", popmeter_strerror(code));
    MPI_Finalize();
    return 0;
}
