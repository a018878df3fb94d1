/* A little of everything that a report shows. With an argument, rank 1 is killed at the end. */
#include <mpi.h>
#include <signal.h>

#include "work.h"

int main(int argc, char **argv)
{
    static double halo[512], received[512];
    int rank, size;
    MPI_File file;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int step = 0; step < 20; step++) {
        work(rank ? 10 : 3);
        MPI_Allreduce(MPI_IN_PLACE, halo, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        MPI_Sendrecv(halo, 512, MPI_DOUBLE, (rank + 1) % size, 0, received, 512, MPI_DOUBLE,
                     (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_File_open(MPI_COMM_WORLD, "ring.out", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL,
                  &file);
    MPI_File_write_at_all(file, rank * sizeof halo, halo, 512, MPI_DOUBLE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    if (argc > 1) /* closing can take one rank much longer than another */
        MPI_Barrier(MPI_COMM_WORLD);
    if (argc > 1 && rank == 1) {
        work(300);
        raise(SIGKILL);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
