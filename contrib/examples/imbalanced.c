/* An imbalanced MPI program: each rank integrates a piece of a curve, and the last rank's piece
 * needs five times as many points as the others'.
 *
 *     mpicc -O2 -g imbalanced.c -o imbalanced
 *     popmeter run -- mpiexec -n 2 ./imbalanced
 */
#include <mpi.h>
#include <stdio.h>

enum { STEPS = 100, POINTS = 2000000 };

static double integrate(double from, double to, long points)
{
    double width = (to - from) / (double)points, sum = 0;

    for (long i = 0; i < points; i++) {
        double x = from + ((double)i + 0.5) * width;
        sum += 4 / (1 + x * x);
    }
    return sum * width;
}

int main(int argc, char **argv)
{
    int rank, size;
    double pi = 0;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int step = 0; step < STEPS; step++) {
        long points = (rank == size - 1 ? 5L : 1L) * POINTS + step;
        double piece = integrate((double)rank / size, (double)(rank + 1) / size, points);
        MPI_Allreduce(&piece, &pi, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    if (rank == 0)
        printf("pi is about %.10f\n", pi);
    MPI_Finalize();
    return 0;
}
