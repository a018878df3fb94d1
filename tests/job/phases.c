/* phases BEFORE_MS WORK_MS AFTER_MS [LATE_MS]: each rank sleeps before MPI_Init, and works. Rank 0
 * works LATE_MS longer, and sleeps after MPI_Finalize. Each rank prints its CPU time. */
#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

#include "work.h"

int main(int argc, char **argv)
{
    double ms[4] = {0};
    int rank;

    for (int i = 0; i < 4 && i + 1 < argc; i++)
        ms[i] = strtod(argv[i + 1], NULL);
    usleep((useconds_t)(1e3 * ms[0]));
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    work(ms[1] + (rank == 0 ? ms[3] : 0));
    MPI_Finalize();
    if (rank == 0)
        usleep((useconds_t)(1e3 * ms[2]));
    printf("cpu %.3f\n", (double)clock() / CLOCKS_PER_SEC);
    return 0;
}
