/* What a preloaded tool adds to one MPI call, beside what two reads of the cycle counter add.
 *
 * Three loops take turns: the library's own entry point, the same between two reads, and the name
 * that a tool intercepts. Prints "CALL READS_NS ADDED_NS" from the medians of the rounds, and at
 * the end the peak memory in KiB. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "../../lib/model/clock.h"
#include "work.h"

enum { ROUNDS = 51 };
static volatile uint64_t ticks;
static long calls;

static int ascending(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static double median_ns(double *seconds)
{
    qsort(seconds, ROUNDS, sizeof *seconds, ascending);
    return seconds[ROUNDS / 2] * 1e9 / (double)calls;
}

#define MEASURE(name, ...) MEASURE_AS(#name, name, __VA_ARGS__)
#define MEASURE_AS(label, name, ...)                                                               \
    do {                                                                                           \
        __typeof__(name) *own = dlsym(library, "P" #name);                                         \
        double reads[ROUNDS], added[ROUNDS];                                                       \
        for (int round = 0; round < ROUNDS; round++) {                                             \
            double t0 = now();                                                                     \
            for (long i = 0; i < calls; i++)                                                       \
                own(__VA_ARGS__);                                                                  \
            double t1 = now();                                                                     \
            for (long i = 0; i < calls; i++) {                                                     \
                uint64_t from = pm_cycle_counter();                                                \
                own(__VA_ARGS__);                                                                  \
                ticks += pm_cycle_counter() - from;                                                \
            }                                                                                      \
            double t2 = now();                                                                     \
            for (long i = 0; i < calls; i++)                                                       \
                name(__VA_ARGS__);                                                                 \
            added[round] = now() - t2 - (t1 - t0);                                                 \
            reads[round] = t2 - t1 - (t1 - t0);                                                    \
        }                                                                                          \
        printf("cost %s %.2f %.2f\n", label, median_ns(reads), median_ns(added));                  \
    } while (0)

int main(int argc, char **argv)
{
    double value = 1, sum;
    struct rusage usage;
    Dl_info where;
    int found;

    calls = strtol(argv[1], NULL, 10);
    MPI_Init(&argc, &argv);
    dladdr(dlsym(RTLD_DEFAULT, "PMPI_Get_count"), &where);
    void *library = dlopen(where.dli_fname, RTLD_NOLOAD | RTLD_LAZY);
    MEASURE(MPI_Send, &value, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    MEASURE_AS("MPI_Send(changing)", MPI_Send, &value, (int)(i % 8), MPI_BYTE, MPI_PROC_NULL, 0,
               MPI_COMM_WORLD);
    MEASURE_AS("MPI_Send(unrepeated)", MPI_Send, &value, 1, i % 2 ? MPI_INT : MPI_FLOAT,
               MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    MEASURE(MPI_Iprobe, MPI_ANY_SOURCE, 9, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    MEASURE(MPI_Allreduce, &value, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    MEASURE(MPI_Sendrecv, &value, 1, MPI_DOUBLE, 0, 0, &sum, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD,
            MPI_STATUS_IGNORE);
    MPI_Finalize();
    getrusage(RUSAGE_SELF, &usage);
    printf("memory %ld\n", usage.ru_maxrss);
    return 0;
}
