/* Prints the nanoseconds of one call in a loop that never waits. Usage: traced_calls KIND CALLS. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#include "work.h"

int main(int argc, char **argv)
{
    long calls = strtol(argv[2], NULL, 10);
    double in = 1, out;
    MPI_Request request;
    MPI_Status status;
    int flag;

    MPI_Init(&argc, &argv);
    double started = now();
    if (strcmp(argv[1], "messages") == 0) {
        for (long i = 0; i < calls; i += 3) {
            MPI_Irecv(&out, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &request);
            MPI_Send(&in, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
            MPI_Wait(&request, &status);
        }
    } else if (strcmp(argv[1], "collectives") == 0) {
        for (long i = 0; i < calls; i++)
            MPI_Allreduce(&in, &out, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    } else {
        for (long i = 0; i < calls; i++)
            MPI_Iprobe(0, 0, MPI_COMM_WORLD, &flag, &status);
    }
    printf("%.3f\n", (now() - started) * 1e9 / (double)calls);
    MPI_Finalize();
    return 0;
}
