/* Spends its CPU time 60/30/10 in three functions, of which the last is inlined, and prints what
 * it measured. With "uneven", rank 1 has more of the second; with "threads", a new thread runs it.
 */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { UNIT = 250000 };
static double spent[3];

/* Each step needs the last one's product, so it takes the same few cycles wherever it stands. */
#define SPIN(units)                                                                                \
    for (unsigned long left = (unsigned long)(units)*UNIT, x = left; left > 0; left--)             \
    __asm__ volatile("" : "=r"(x) : "0"(x * x + 1))

static double cpu_time(void)
{
    struct timespec t;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
    return (double)t.tv_sec + (double)t.tv_nsec * 1e-9;
}

__attribute__((noinline)) void sixty(void)
{
    SPIN(60); /* the hottest line */
}

__attribute__((noinline)) void thirty(long units)
{
    /* Its stack is realigned, and its size known only at run time. */
    _Alignas(64) volatile char aligned[64], variable[units % 64 + 1];

    aligned[0] = variable[0] = 0;
    SPIN(units);
}

static inline __attribute__((always_inline)) void ten(void)
{
    SPIN(10);
}

static void *second(void *units)
{
    double from = cpu_time();

    thirty((long)units);
    spent[1] += cpu_time() - from;
    return NULL;
}

__attribute__((noinline)) void step(long units)
{
    double from = cpu_time();

    sixty();
    spent[0] += cpu_time() - from;
    second((void *)units);
    from = cpu_time();
    ten();
    spent[2] += cpu_time() - from;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 2 ? argv[2] : "";
    long rounds = strtol(argv[1], NULL, 10);
    int rank, threads = strcmp(mode, "threads") == 0;
    pthread_t thread;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &rank);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (threads)
        pthread_create(&thread, NULL, second, (void *)(30 * rounds));
    for (long i = 0; i < rounds; i++) {
        if (threads) {
            double from = cpu_time();

            sixty();
            spent[0] += cpu_time() - from;
        } else {
            step(strcmp(mode, "uneven") == 0 && rank == 1 ? 130 : 30);
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }
    if (threads)
        pthread_join(thread, NULL);
    printf("%d %f %f %f\n", rank, spent[0], spent[1], spent[2]);
    fflush(stdout);
    if (strcmp(mode, "killed") == 0)
        abort();
    MPI_Finalize();
    return 0;
}
