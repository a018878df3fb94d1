/* Calls MPI as fast as it can for 0.6 s, and prints the nanoseconds of one call. */
#include <mpi.h>

#include "work.h"

int main(int argc, char **argv)
{
    long calls = 0;

    MPI_Init(&argc, &argv);
    double started = now();
    for (; calls % 4096 || now() - started < 0.6; calls++)
        MPI_Barrier(MPI_COMM_SELF);
    printf("%f\n", (now() - started) * 1e9 / (double)calls);
    return MPI_Finalize();
}
