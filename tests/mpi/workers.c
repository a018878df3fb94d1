/* Ranks whose work and MPI calls are spread over threads in several ways. The last rank works five
 * times as long as the others. Usage: workers CASE */
#include <mpi.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <unistd.h>

#include "cases.h"
#include "work.h"

enum { STEPS = 30 };

static int rank, size;
static double in_barriers; /* seconds */
static MPI_Comm own;
static sem_t asked, answered;
static _Atomic bool heard;

static void compute(void)
{
    work(rank == size - 1 ? 20 : 4);
}

static void *one_step(void *unused)
{
    compute();
    in_barriers -= now();
    MPI_Barrier(MPI_COMM_WORLD);
    in_barriers += now();
    return unused;
}

static void *all_steps(void *unused)
{
    for (int step = 0; step < STEPS; step++)
        one_step(NULL);
    return unused;
}

static pthread_t start(void *(*function)(void *))
{
    pthread_t thread;

    pthread_create(&thread, NULL, function, NULL);
    return thread;
}

static void one_worker(void)
{
    pthread_join(start(all_steps), NULL);
}

static void worker_after_setup(void)
{
    for (int step = 0; step < STEPS / 3; step++)
        one_step(NULL);
    one_worker();
    one_step(NULL);
}

/* Starting and joining the threads is time outside MPI too. */
static void worker_for_each_step(void)
{
    double from = now();

    for (int step = 0; step < STEPS; step++)
        pthread_join(start(one_step), NULL);
    worked = now() - from - in_barriers;
}

static void *communicate(void *unused)
{
    for (int step = 0; step < STEPS; step++) {
        sem_wait(&asked);
        MPI_Barrier(MPI_COMM_WORLD);
        sem_post(&answered);
    }
    return unused;
}

static void communicating_thread(void)
{
    sem_init(&asked, 0, 0);
    sem_init(&answered, 0, 0);
    pthread_t thread = start(communicate);

    for (int step = 0; step < STEPS; step++) {
        compute();
        sem_post(&asked);
        sem_wait(&answered);
    }
    pthread_join(thread, NULL);
}

static void *listen_for_end(void *unused)
{
    MPI_Recv(NULL, 0, MPI_INT, 0, 0, own, MPI_STATUS_IGNORE);
    heard = true;
    return unused;
}

/* The listener makes its call while the first thread sleeps. */
static void with_listener(void (*steps)(void))
{
    worked -= now();
    pthread_t thread = start(listen_for_end);
    usleep(10000);
    worked += now();
    steps();
    MPI_Send(NULL, 0, MPI_INT, 0, 0, own);
    /* MPICH 4.0 can leave the listener waiting until some later request completes. */
    while (usleep(100), !heard)
        MPI_Sendrecv(NULL, 0, MPI_INT, 0, 1, NULL, 0, MPI_INT, 0, 1, own, MPI_STATUS_IGNORE);
    pthread_join(thread, NULL);
}

static void first_thread_works(void)
{
    all_steps(NULL);
}

static void listener(void)
{
    with_listener(first_thread_works);
}

static void worker_and_listener(void)
{
    with_listener(one_worker);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {CASE(one_worker),
                                             CASE(worker_after_setup),
                                             CASE(worker_for_each_step),
                                             CASE(communicating_thread),
                                             CASE(listener),
                                             CASE(worker_and_listener),
                                             {0}};
    int level;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    double started = now();
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_dup(MPI_COMM_SELF, &own);
    run_case(cases, argv[1]);
    print_truth(rank, started);
    return MPI_Finalize();
}
