/* A coroutine makes the same call until the monitor treats it as routine. In the last one it yields
 * to another that calls MPI, as it does under an MPI with user-level threads. Then come 20 steps in
 * which rank 1 works five times as long as rank 0. -DTOOL builds the stand-in for such an MPI. */
#include <mpi.h>

void inside_call(void);

#ifdef TOOL
int MPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm)
{
    (void)sendbuf, (void)recvbuf, (void)count, (void)datatype, (void)op, (void)comm;
    inside_call();
    return MPI_SUCCESS;
}

int MPI_Wait(MPI_Request *request, MPI_Status *status)
{
    (void)request, (void)status;
    inside_call();
    return MPI_SUCCESS;
}

int MPI_Test(MPI_Request *request, int *flag, MPI_Status *status)
{
    (void)request, (void)status;
    inside_call();
    *flag = 0;
    return MPI_SUCCESS;
}
#else
#include <string.h>
#include <ucontext.h>

#include "work.h"

enum { CALLS = 20000, STEPS = 20 };

static ucontext_t main_context, coroutine;
static const char *call;
static double waited;
static int calls;

/* An early call is slow, so that the last is not the longest, which the monitor ends apart. */
void inside_call(void)
{
    if (++calls == 1) {
        waited -= now();
        work(20);
        waited += now();
    } else if (calls == CALLS) {
        swapcontext(&coroutine, &main_context);
    }
}

static void repeat_call(void)
{
    int is_test = strcmp(call, "MPI_Test") == 0, is_wait = strcmp(call, "MPI_Wait") == 0, value = 0;
    MPI_Request request = MPI_REQUEST_NULL;

    while (calls < CALLS) {
        if (is_test)
            MPI_Test(&request, &value, MPI_STATUS_IGNORE);
        else if (is_wait)
            MPI_Wait(&request, MPI_STATUS_IGNORE); /* NOLINT(clang-analyzer-optin.mpi.*) */
        else
            MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
}

int main(int argc, char **argv)
{
    static char stack[1 << 20];
    int rank;

    MPI_Init(&argc, &argv);
    double started = now();
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    call = argv[1];
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    coroutine.uc_link = &main_context;
    makecontext(&coroutine, repeat_call, 0);
    swapcontext(&main_context, &coroutine);
    MPI_Barrier(MPI_COMM_SELF);
    MPI_Barrier(MPI_COMM_SELF);
    swapcontext(&main_context, &coroutine);

    for (int step = 0; step < STEPS; step++) {
        work(rank ? 20 : 4);
        waited -= now();
        MPI_Barrier(MPI_COMM_WORLD);
        waited += now();
    }
    double elapsed = now() - started;
    MPI_Finalize();
    printf("truth %d %.6f %.6f\n", rank, elapsed - waited, elapsed);
    return 0;
}
#endif
