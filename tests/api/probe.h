/* What the API's test programs share. They time their own regions, and print what popmeter says. */
#ifndef TEST_PROBE_H
#define TEST_PROBE_H

#include <mpi.h>
#include <popmeter.h>
#include <stdlib.h>
#include <string.h>

#include "work.h"

static int rank, ranks;

#define EXPECT(got, wanted) expect((long)(got), (long)(wanted), #got, __LINE__)

static inline void expect(long got, long wanted, const char *what, int line)
{
    if (got == wanted)
        return;
    fprintf(stderr, "rank %d, line %d: %s is %ld, not %ld\n", rank, line, what, got, wanted);
    exit(1);
}

static inline void start_mpi(int level)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    MPI_Init_thread(NULL, NULL, level, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
}

/* The program's own account of a region. */
struct truth {
    double useful, elapsed;
};

static inline void truth_begin(struct truth *truth)
{
    truth->useful -= worked;
    truth->elapsed -= now();
}

static inline void truth_end(struct truth *truth)
{
    truth->useful += worked;
    truth->elapsed += now();
}

static inline void print_region(const char *tag, struct truth truth)
{
    printf("%s %d %.6f %.6f\n", tag, rank, truth.useful, truth.elapsed);
}

static inline void print_metrics(const char *tag, const popmeter_metrics_t *m)
{
    printf("got %s %d parallel=%.17g load_balance=%.17g communication=%.17g in_node=%.17g "
           "between_nodes=%.17g openmp_parallel=%g elapsed_s=%.17g useful_mean_s=%.17g "
           "useful_min_s=%.17g useful_max_s=%.17g mpi_mean_s=%.17g own_useful_s=%g instances=%ld "
           "ranks=%d nodes=%d threads=%d busiest_rank=%d\n",
           tag, rank, m->parallel, m->load_balance, m->communication, m->load_balance_in_node,
           m->load_balance_between_nodes, m->openmp_parallel, m->elapsed_s, m->useful_mean_s,
           m->useful_min_s, m->useful_max_s, m->mpi_mean_s, m->own_useful_s, (long)m->instances,
           m->ranks, m->nodes, m->threads, m->busiest_rank);
}

static inline void step(double ms)
{
    work(ms);
    MPI_Barrier(MPI_COMM_WORLD);
}

#endif
