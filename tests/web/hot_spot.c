/* Rank 1 spends far longer than rank 0 in one function, and then sends to it. */
#include <mpi.h>

static volatile double sink;

__attribute__((noinline)) static void even_part(void)
{
    for (int i = 0; i < 10000000; i++)
        sink += 1;
}

__attribute__((noinline)) static void uneven_part(int rank)
{
    for (int i = 0; i < 30000000 * rank; i++)
        sink += 2;
}

int main(int argc, char **argv)
{
    int rank, token = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 5; step++) {
        even_part();
        uneven_part(rank);
        if (rank == 1)
            MPI_Send(&token, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(&token, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
