/* A region of nothing but work follows a call that its error handler has left by a longjmp. */
#include <setjmp.h>

#include "probe.h"

static jmp_buf landing;

static void jump_out(MPI_Comm *comm, int *error, ...)
{
    (void)comm, (void)error;
    longjmp(landing, 1);
}

__attribute__((noinline)) static void solve(void)
{
    volatile char large[65536];
    struct truth truth = {0};

    large[0] = 0;
    popmeter_region_begin(popmeter_region("solve"));
    truth_begin(&truth);
    work(rank ? 200 : 100);
    truth_end(&truth);
    popmeter_region_end(popmeter_region("solve"));
    print_region("solve", truth);
}

int main(void)
{
    MPI_Errhandler handler;

    start_mpi(MPI_THREAD_SINGLE);
    MPI_Comm_create_errhandler(jump_out, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    if (!setjmp(landing))
        MPI_Send(&rank, 1, MPI_INT, ranks, 0, MPI_COMM_WORLD);
    solve();
    MPI_Finalize();
}
