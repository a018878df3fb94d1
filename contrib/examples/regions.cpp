// Marks a phase with a scope guard, and asks how well it ran.
//
//     mpicxx regions.cpp -o regions $(pkg-config --cflags --libs popmeter)
//     popmeter run -- mpiexec -n 2 ./regions
#include <cstdio>
#include <mpi.h>
#include <popmeter.h>

static void solve(double seconds)
{
    popmeter::scope solving("solve");

    for (double until = MPI_Wtime() + seconds; MPI_Wtime() < until;)
        continue;
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    popmeter_metrics_t metrics = POPMETER_METRICS_INIT;
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 10; step++)
        solve(0.005 * (rank + 1));

    int code = popmeter_collect(popmeter_region("solve"), &metrics);
    if (rank == 0 && code == POPMETER_OK)
        std::printf("solve: load balance %.2f\n", metrics.load_balance);
    else if (rank == 0)
        std::printf("no metrics: %s\n", popmeter_strerror(code));
    MPI_Finalize();
}
