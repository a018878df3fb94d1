/* app [MS [stay|crash|grow]]: odd ranks work MS milliseconds and even ranks half of that. With
 * "stay" the run then goes on until it is killed. With "crash" its last rank dies, and with "grow"
 * that rank takes all the memory it can get. */
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "work.h"

int main(int argc, char **argv)
{
    const char *ending = argc > 2 ? argv[2] : "";
    double ms = argc > 1 ? strtod(argv[1], NULL) : 0;
    int rank, size;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    work(rank % 2 ? ms : ms / 2);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        printf("ranks %d\n", size);
        fflush(stdout);
    }
    if (strcmp(ending, "crash") == 0 && rank == size - 1)
        raise(SIGSEGV);
    if (strcmp(ending, "grow") == 0 && rank == size - 1)
        while (mmap(NULL, 1 << 20, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) !=
               MAP_FAILED)
            continue;
    while (*ending)
        pause();
    MPI_Finalize();
    return 0;
}
