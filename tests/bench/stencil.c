/* Times the MPI calls of a stencil code's step, with 26 neighbours on a Cartesian communicator.
 * Usage: stencil CASE..., linked with stencil.f90 and hollow.c.
 *
 * Rank 0 takes turns between a case and the counter reads, while the other ranks sleep. It prints
 * "cost CASE CALL_NS TWO_READS_NS", each the least of its turns since noise only adds time. At the
 * end it prints how many sends and polls it made, which a tool should have counted. */
#define _GNU_SOURCE
#include <math.h>
#include <mpi.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#include "reads.h"

enum { PEERS = 26, CELLS = 4096, TURNS = 101, CALLS_IN_STEP = 4 * PEERS + 3 };
/* About as long as the reads take, so that noise is as likely to spare either. */
static const double TURN_S = 0.002;

void hollow_switch(bool on);
void steps_with_mpi(int comm, int steps), steps_with_mpi_f08(int comm, int steps);

static MPI_Comm grid;
static MPI_Datatype doubles[PEERS], vectors[PEERS];
static double field[CELLS];
static long sends, polls;

/* Inlined, so that each exchange of each case has call sites of its own. The counts are those of a
 * corner, an edge and a face, plus up to `spread`. */
static inline __attribute__((always_inline)) void exchange(int tag, const MPI_Datatype *types,
                                                           int spread, int step)
{
    static MPI_Request requests[2 * PEERS];
    static MPI_Status statuses[2 * PEERS];

    for (int p = 0; p < PEERS; p++)
        MPI_Irecv(field, CELLS, MPI_DOUBLE, p + 1, tag, grid, &requests[p]);
    for (int p = 0; p < PEERS; p++)
        MPI_Isend(field, (1 << 3 * (p % 3)) + (step * 7 + p) % (spread + 1), types[p], p + 1, tag,
                  grid, &requests[PEERS + p]);
    MPI_Waitall(2 * PEERS, requests, statuses);
}

static inline __attribute__((always_inline)) void run_steps(int steps, const MPI_Datatype *types,
                                                            int spread)
{
    for (int step = 0; step < steps; step++) {
        exchange(1, types, spread, step);
        exchange(2, types, spread, step);
        MPI_Allreduce(MPI_IN_PLACE, field, 1, MPI_DOUBLE, MPI_SUM, grid);
    }
}

static void fixed_counts(int steps)
{
    run_steps(steps, doubles, 0);
}

static void changing_counts(int steps)
{
    run_steps(steps, doubles, 60);
}

static void derived_types(int steps)
{
    run_steps(steps, vectors, 0);
}

static void use_mpi(int steps)
{
    steps_with_mpi(MPI_Comm_c2f(grid), steps);
}

static void use_mpi_f08(int steps)
{
    steps_with_mpi_f08(MPI_Comm_c2f(grid), steps);
}

static void failed_polls(int steps)
{
    MPI_Request request = MPI_REQUEST_NULL;
    int done;

    for (int i = 0; i < steps * CALLS_IN_STEP; i++)
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
}

static struct bench_case {
    const char *name;
    void (*run)(int steps);
    bool in_thread;
} cases[] = {
    {"fixed", fixed_counts, false},    {"changing", changing_counts, false},
    {"derived", derived_types, false}, {"thread", fixed_counts, true},
    {"mpi", use_mpi, false},           {"mpi_f08", use_mpi_f08, false},
    {"poll", failed_polls, false},
};

static double seconds_for(const struct bench_case *chosen, int steps)
{
    if (chosen->run == failed_polls)
        polls += (long)steps * CALLS_IN_STEP;
    else
        sends += (long)steps * 2 * PEERS;
    double start = now();
    chosen->run(steps);
    return now() - start;
}

static void *measure(void *data)
{
    const struct bench_case *chosen = data;
    double call = INFINITY, reads = INFINITY;

    seconds_for(chosen, 1); /* the first calls bind symbols and fill tables */
    double step_s = INFINITY;
    for (int i = 0; i < 3; i++)
        step_s = fmin(step_s, seconds_for(chosen, 8) / 8);
    int steps = 1 + (int)(TURN_S / step_s);

    for (int turn = 0; turn < TURNS; turn++) {
        call = fmin(call, seconds_for(chosen, steps) * 1e9 / steps / CALLS_IN_STEP);
        reads = fmin(reads, two_reads_ns());
    }
    printf("cost %s %.3f %.3f\n", chosen->name, call, reads);
    return NULL;
}

static void measure_by_name(const char *name)
{
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        pthread_t thread;

        if (strcmp(cases[i].name, name) != 0)
            continue;
        if (!cases[i].in_thread)
            measure(&cases[i]);
        else if (pthread_create(&thread, NULL, measure, &cases[i]) == 0)
            pthread_join(thread, NULL);
    }
}

static void sleep_until_all_arrive(void)
{
    MPI_Request request;
    int index, done = 0;

    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    while (!done) {
        usleep(100000);
        MPI_Testany(1, &request, &index, &done, MPI_STATUS_IGNORE);
    }
}

int main(int argc, char **argv)
{
    int rank, size, level, extents[3] = {0};

    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Dims_create(size, 3, extents);
    MPI_Cart_create(MPI_COMM_WORLD, 3, extents, (int[]){1, 1, 1}, 0, &grid);
    for (int p = 0; p < PEERS; p++) {
        doubles[p] = MPI_DOUBLE;
        MPI_Type_vector(p + 1, 1, 2, MPI_DOUBLE, &vectors[p]);
        MPI_Type_commit(&vectors[p]);
    }
    sleep_until_all_arrive();
    if (rank == 0) {
        hollow_switch(true);
        for (int i = 1; i < argc; i++)
            measure_by_name(argv[i]);
        hollow_switch(false);
        printf("made MPI_Isend %ld\nmade MPI_Test %ld\n", sends, polls);
        fflush(stdout);
    }
    sleep_until_all_arrive();
    for (int p = 0; p < PEERS; p++)
        MPI_Type_free(&vectors[p]);
    return MPI_Finalize();
}
