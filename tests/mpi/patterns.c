/* Programs whose efficiency is known, because each rank times its own work.
 * Usage: patterns PATTERN [STEPS] */
#include <mpi.h>

#include "cases.h"
#include "work.h"

static int rank, size, step, steps = 20;
static double started;
static double led; /* this rank's work in the steps in which it had the most */

static void sum_ranks(void)
{
    int sum = rank;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); /* the sum */
    if (sum != size * (size - 1) / 2)
        MPI_Abort(MPI_COMM_WORLD, 9);
}

static void balanced(void)
{
    work(15);
    sum_ranks();
}

static void imbalanced(void)
{
    work(rank == size - 1 ? 20 : 4);
    sum_ranks();
}

static void take_turns(double long_ms, double short_ms)
{
    double before = worked;
    int leads = rank == step % size;

    work(leads ? long_ms : short_ms);
    led += leads ? worked - before : 0;
    sum_ranks();
}

static void alternating(void)
{
    take_turns(20, 4);
}

/* So many short steps that only a sample of them is kept. */
static void alternating_often(void)
{
    take_turns(0.1, 0.02);
}

static void phases(void)
{
    work(step < steps / 2 || rank == size - 1 ? 20 : 4);
    sum_ranks();
}

static void pipeline(void)
{
    int token = step;
    if (rank > 0)
        MPI_Recv(&token, 1, MPI_INT, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    work(8);
    MPI_Send(&token, 1, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD);
    if (rank == 0)
        MPI_Recv(&token, 1, MPI_INT, size - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void transfer(void)
{
    static double field[1 << 21];
    work(8);
    MPI_Allreduce(MPI_IN_PLACE, field, 1 << 21, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void polling(void)
{
    MPI_Request request;
    int done = 0;
    work(rank == size - 1 ? 30 : 6);
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    while (!done)
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
}

static void probe(void)
{
    int found;
    MPI_Iprobe(MPI_ANY_SOURCE, 7, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

/* Real work in small pieces between failed polls. */
static void overlap(void)
{
    for (int i = 0; i < 1500; i++) {
        work(0.01);
        probe();
    }
    sum_ranks();
}

/* A storm of polls that ends in work, which may begin among the polls that go untimed. */
static void storms(void)
{
    for (int i = 0; i < 100000; i++)
        probe();
    work(10);
}

static int slow_status(void *state, MPI_Status *status)
{
    for (double until = now() + 20e-6 * work_scale; now() < until;)
        continue;
    MPI_Status_set_elements(status, MPI_INT, 0);
    MPI_Status_set_cancelled(status, 0);
    status->MPI_SOURCE = status->MPI_TAG = MPI_UNDEFINED;
    return state ? MPI_ERR_OTHER : MPI_SUCCESS;
}

static int free_nothing(void *state)
{
    return state ? MPI_ERR_OTHER : MPI_SUCCESS;
}

static int cancel_nothing(void *state, int complete)
{
    (void)complete;
    return free_nothing(state);
}

/* A storm that is broken, at uneven intervals, by work and by polls that take just as long. */
static void lookalikes(void)
{
    for (int i = 0; i < 200; i++) {
        MPI_Request request;
        int done = 0, polls = 1500 + i * 37 % 500;
        MPI_Grequest_start(slow_status, free_nothing, cancel_nothing, NULL, &request);
        for (int poll = 0; !done; poll++) {
            if (poll == polls / 2)
                work(0.02);
            if (poll == polls)
                MPI_Grequest_complete(request);
            MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        }
    }
}

/* Time off the core inside a storm is useful if the program asked for it, as with I/O. */
static void sleeps(void)
{
    for (int i = 0; i < 10; i++) {
        for (int poll = 0; poll < 20000 + i; poll++)
            probe();
        double from = now();
        nanosleep(&(struct timespec){0, 500000}, NULL);
        worked += now() - from;
    }
}

static void tail(void)
{
    work(rank == 0 ? 20 : 4);
}

/* What happens during the pause is in neither the truth nor the report. */
static void paused(void)
{
    imbalanced();
    double from = now(), before = worked;
    MPI_Pcontrol(0);
    balanced();
    MPI_Pcontrol(1);
    worked = before;
    started += now() - from;
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {CASE(balanced),
                                             CASE(imbalanced),
                                             CASE(alternating),
                                             CASE(alternating_often),
                                             CASE(phases),
                                             CASE(pipeline),
                                             CASE(transfer),
                                             CASE(polling),
                                             CASE(overlap),
                                             CASE(storms),
                                             CASE(lookalikes),
                                             CASE(sleeps),
                                             CASE(tail),
                                             CASE(paused),
                                             {0}};

    steps = argc > 2 ? (int)strtol(argv[2], NULL, 10) : steps;
    MPI_Init(&argc, &argv);
    started = now();
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (step = 0; step < steps; step++)
        run_case(cases, argv[1]);
    if (led > 0)
        printf("led %d %.6f %.6f\n", rank, led, now() - started);
    print_truth(rank, started);
    MPI_Finalize();
    return 0;
}
