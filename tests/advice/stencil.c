/* Swaps halos on a periodic grid, and counts the bytes that stayed on a node.
 *
 * Usage: stencil SIZE:BYTES..., one word for each axis as MPI_Cart_create numbers them. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
    static char halo[1 << 16], hosts[64][MPI_MAX_PROCESSOR_NAME];
    int sizes[3], bytes[3], periodic[3] = {1, 1, 1}, axes = argc - 1, rank, length;
    long counts[2] = {0, 0};
    MPI_Comm grid;

    MPI_Init(&argc, &argv);
    for (int axis = 0; axis < axes; axis++) {
        char *rest;

        sizes[axis] = strtol(argv[axis + 1], &rest, 10);
        bytes[axis] = strtol(rest + 1, NULL, 10);
    }
    MPI_Cart_create(MPI_COMM_WORLD, axes, sizes, periodic, 0, &grid);
    MPI_Comm_rank(grid, &rank);
    MPI_Get_processor_name(hosts[rank], &length);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_CHAR, hosts, sizeof *hosts, MPI_CHAR, grid);
    for (int axis = 0; axis < axes; axis++)
        for (int way = -1, from, to; way <= 1; way += 2) {
            MPI_Cart_shift(grid, axis, way, &from, &to);
            MPI_Sendrecv(halo, bytes[axis], MPI_BYTE, to, 0, halo + sizeof halo / 2, bytes[axis],
                         MPI_BYTE, from, 0, grid, MPI_STATUS_IGNORE);
            counts[0] += strcmp(hosts[rank], hosts[to]) ? 0 : bytes[axis];
            counts[1] += bytes[axis];
        }
    MPI_Allreduce(MPI_IN_PLACE, counts, 2, MPI_LONG, MPI_SUM, grid);
    if (rank == 0)
        printf("%ld %ld\n", counts[0], counts[1]);
    return MPI_Finalize();
}
