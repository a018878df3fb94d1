/* A library that calls MPI, for a host that has none. -DTOY builds it for toy_mpi.c. */
#include <pthread.h>
#include <stddef.h>

#ifdef TOY
int MPI_Init(int *argc, char ***argv), MPI_Barrier(int comm), MPI_Finalize(void);
#define MPI_COMM_SELF 0
#else
#include <mpi.h>
#endif

int start(void)
{
    return MPI_Init(NULL, NULL) != 0;
}

int finish(void)
{
    return MPI_Finalize() != 0;
}

int tail_call(void)
{
    return MPI_Barrier(MPI_COMM_SELF);
}

#ifndef ONLY_TAIL_CALLS
/* Returns the sum of the results. */
int barriers(int count)
{
    int sum = 0;

    for (int i = 0; i < count; i++)
        sum += MPI_Barrier(MPI_COMM_SELF);
    return sum;
}

enum { THREADS = 8 };
static pthread_barrier_t together;
static _Atomic int total;

static void *first_calls(void *unused)
{
    pthread_barrier_wait(&together);
    total += barriers(100) + MPI_Finalize();
    return unused;
}

int barriers_in_threads(void)
{
    pthread_t threads[THREADS];

    pthread_barrier_init(&together, NULL, THREADS);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, first_calls, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return total;
}
#endif

#ifdef TAKES_ADDRESS
size_t barrier_address(void)
{
    return (size_t)MPI_Barrier;
}
#endif

#ifndef TOY
int is_finalized(void)
{
    int flag;

    return MPI_Finalized(&flag) || flag;
}
#endif
