/* Prints "NAME NANOSECONDS" for each cost of the region API, and the slowdown by polling. With
 * -DTALP it times TALP's calls, which the preloaded library is to supply. */
#include <mpi.h>
#include <popmeter.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/model/clock.h"
#include "work.h"

enum { ROUNDS = 151, OPEN = 100, POLLED_PAIRS = 41 };

#ifdef TALP
#define TALP_CALL(type, name) __attribute__((weak)) type name
TALP_CALL(void *, DLB_MonitoringRegionRegister)(const char *name);
TALP_CALL(int, DLB_MonitoringRegionStart)(void *region);
TALP_CALL(int, DLB_MonitoringRegionStop)(void *region);
TALP_CALL(int, DLB_TALP_CollectPOPMetrics)(void *region, void *metrics);
#define popmeter_region DLB_MonitoringRegionRegister
#define popmeter_region_begin DLB_MonitoringRegionStart
#define popmeter_region_end DLB_MonitoringRegionStop
#define popmeter_collect DLB_TALP_CollectPOPMetrics
#endif

static popmeter_region_t *region;
static popmeter_metrics_t metrics[16] = {POPMETER_METRICS_INIT}; /* room for TALP's too */
static int rank, failures;

static void read_counter_twice(void)
{
    volatile uint64_t first = pm_cycle_counter(), second = pm_cycle_counter();
    (void)first, (void)second;
}

static void begin_and_end(void)
{
    failures += popmeter_region_begin(region) != 0;
    failures += popmeter_region_end(region) != 0;
}

static void call_mpi(void)
{
    MPI_Send(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
}

static void allreduce(void)
{
    double mine = 1, sum;
    MPI_Allreduce(&mine, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void collect(void)
{
    failures += popmeter_collect(region, metrics) != 0;
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void print_median(const char *name, double *values, int count)
{
    qsort(values, count, sizeof *values, by_value);
    if (rank == 0)
        printf("%s %g\n", name, values[count / 2]);
}

static inline __attribute__((always_inline)) double each_ns(void (*step)(void), int repeats)
{
    MPI_Barrier(MPI_COMM_WORLD);
    double from = now();
    for (int i = 0; i < repeats; i++)
        step();
    return (now() - from) * 1e9 / repeats;
}

static void set_many(bool open)
{
    char name[16];

    for (int i = 0; i < OPEN; i++) {
        snprintf(name, sizeof name, "open %d", i);
        popmeter_region_t *other = popmeter_region(name);
        failures += (open ? popmeter_region_begin(other) : popmeter_region_end(other)) != 0;
    }
}

#ifndef TALP
static atomic_bool polling, done;

static void poll_node(void)
{
    failures += popmeter_poll_node(region, metrics) != 0;
}

static void *poll_slowly(void *unused)
{
    popmeter_metrics_t own = POPMETER_METRICS_INIT;

    while (!done) {
        usleep(100000);
        if (polling)
            popmeter_poll_node(region, &own);
    }
    return unused;
}

static double reduce_for_a_while(int repeats, bool polled)
{
    polling = polled;
    return each_ns(allreduce, repeats);
}

static void measure_polling(void)
{
    double slowdown[POLLED_PAIRS], poll[ROUNDS];
    int repeats = (int)(1e8 / each_ns(allreduce, 10000));
    pthread_t thread;

    for (int round = 0; round < ROUNDS; round++)
        poll[round] = each_ns(poll_node, 200);
    MPI_Bcast(&repeats, 1, MPI_INT, 0, MPI_COMM_WORLD);
    pthread_create(&thread, NULL, poll_slowly, NULL);
    for (int pair = 0; pair < POLLED_PAIRS; pair++) {
        double first = reduce_for_a_while(repeats, pair % 2);
        double second = reduce_for_a_while(repeats, !(pair % 2));
        slowdown[pair] = pair % 2 ? first / second : second / first;
    }
    done = true;
    pthread_join(thread, NULL);
    print_median("poll_node", poll, ROUNDS);
    print_median("slowdown", slowdown, POLLED_PAIRS);
}
#endif

int main(void)
{
    enum { READS, PAIR, CALL, CALL_AMID_OPEN, ALLREDUCE, COLLECT, COSTS };
    static const char *const names[] = {"reads",          "pair",      "call",
                                        "call_amid_open", "allreduce", "collect"};
    double ns[COSTS][ROUNDS];
    int level;

    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    region = popmeter_region("measured");
    for (int round = 0; round < ROUNDS; round++) {
        ns[READS][round] = each_ns(read_counter_twice, 5000);
        ns[PAIR][round] = each_ns(begin_and_end, 5000);
        ns[CALL][round] = each_ns(call_mpi, 2000);
        set_many(true);
        ns[CALL_AMID_OPEN][round] = each_ns(call_mpi, 2000);
        set_many(false);
        ns[ALLREDUCE][round] = each_ns(allreduce, 200);
        ns[COLLECT][round] = each_ns(collect, 200);
    }
    for (int cost = 0; cost < COSTS; cost++)
        print_median(names[cost], ns[cost], ROUNDS);
#ifndef TALP
    measure_polling();
#endif
    MPI_Finalize();
    return failures > 0;
}
