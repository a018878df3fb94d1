/* Usage: endings HOW. Rank 0 waits for a message that never comes, while rank 1 ends the job. */
#include <mpi.h>
#include <signal.h>
#include <unistd.h>

#include "cases.h"
#include "work.h"

static void killed(void)
{
    raise(SIGKILL);
}

static void crashes(void)
{
    signal(SIGSEGV, SIG_DFL);
    raise(SIGSEGV);
}

static void aborts(void)
{
    MPI_Abort(MPI_COMM_WORLD, 6);
}

static void exits(void)
{
    exit(4);
}

static void hangs(void)
{
    puts("hanging");
    fflush(stdout);
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {CASE(killed), CASE(crashes), CASE(aborts),
                                             CASE(exits),  CASE(hangs),   {0}};
    int rank;

    MPI_Init(&argc, &argv);
    double started = now();
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    work(20);
    MPI_Allreduce(MPI_IN_PLACE, &argc, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        MPI_Recv(&argc, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    work(300);
    print_truth(rank, started);
    run_case(cases, argv[1]);
    return 0;
}
