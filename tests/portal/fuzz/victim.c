/* Fills every part of its counter pages, says so, and waits inside an open region to be killed.
 * Given a path, it waits only until that exists. */
#include <mpi.h>
#include <popmeter.h>
#include <stdio.h>
#include <unistd.h>

#include "work.h"

int main(int argc, char **argv)
{
    int rank, size, sent = 0, received;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    popmeter_region_begin(popmeter_region("open"));
    for (int step = 0; step < 20; step++) {
        popmeter_region_begin(popmeter_region("step"));
        work(1 + rank);
        MPI_Sendrecv(&sent, 1, MPI_INT, (rank + 1) % size, 0, &received, 1, MPI_INT, MPI_ANY_SOURCE,
                     0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Allreduce(&sent, &received, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        popmeter_region_end(popmeter_region("step"));
    }
    if (rank == 0) {
        puts("ready");
        fflush(stdout);
        while (argc < 2 || access(argv[1], F_OK) < 0)
            usleep(10000);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
