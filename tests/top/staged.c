/* A job that moves on when a test makes a file in its folder.
 *
 *   at first      every rank is outside MPI, in the region that the argument names
 *   "imbalance"   in "solve", the last rank is outside MPI and the others wait for it in MPI_Recv
 *   "deadlock"    the last rank goes to MPI_Barrier; the others never will
 *
 * With the argument "churn", the ranks update their pages as fast as they can instead; with
 * "poll", they poll for a message that never comes. */
#include <mpi.h>
#include <popmeter.h>
#include <string.h>
#include <unistd.h>

static void wait_for_file(const char *name)
{
    while (access(name, F_OK) < 0)
        usleep(5000);
}

static void churn(void)
{
    popmeter_region_t *outer = popmeter_region("outer"), *inner = popmeter_region("inner");

    for (popmeter_region_begin(outer);;) {
        popmeter_region_begin(inner);
        MPI_Barrier(MPI_COMM_SELF);
        popmeter_region_end(inner);
    }
}

int main(int argc, char **argv)
{
    int rank, size;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (strcmp(argv[1], "churn") == 0)
        churn();
    popmeter_region_begin(popmeter_region(argv[1]));
    for (int arrived = strcmp(argv[1], "poll"); !arrived;)
        MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &arrived, MPI_STATUS_IGNORE);
    wait_for_file("imbalance");
    popmeter_region_end(popmeter_region(argv[1]));

    popmeter_region_begin(popmeter_region("solve"));
    if (rank < size - 1)
        MPI_Recv(NULL, 0, MPI_INT, size - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    wait_for_file("deadlock");
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
