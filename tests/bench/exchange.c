/* Times real messages between two ranks. Usage: exchange CASE...
 *
 * A case takes turns between the MPI library's own functions and the names that a tool intercepts.
 * Rank 0 prints "cost CASE BARE_NS ADDED_NS TWO_READS_NS": the medians of the rounds for one
 * call, and the least time of the reads. At the end it prints its peak memory in KiB. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <math.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "reads.h"

enum { ROUNDS = 101, MESSAGES = 26, CELLS = 64 };
static const double LONGEST_S = 3; /* a slow tool gets fewer rounds */

struct mpi {
    __typeof__(MPI_Send) *send;
    __typeof__(MPI_Recv) *recv;
    __typeof__(MPI_Isend) *isend;
    __typeof__(MPI_Irecv) *irecv;
    __typeof__(MPI_Waitall) *waitall;
    __typeof__(MPI_Allreduce) *allreduce;
};

static int rank;

/* The cases return how many calls each rank made. */
static int ping_pong(const struct mpi *mpi)
{
    enum { TRIPS = 1000 };
    double value = 0;

    for (int i = 0; i < 2 * TRIPS; i++)
        if (i % 2 == rank)
            mpi->send(&value, 1, MPI_DOUBLE, !rank, 0, MPI_COMM_WORLD);
        else
            mpi->recv(&value, 1, MPI_DOUBLE, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return 2 * TRIPS;
}

/* A stencil code's step in which the other rank is all 26 neighbours. */
static int halo(const struct mpi *mpi)
{
    enum { STEPS = 100 };
    static double out[CELLS], in[MESSAGES][CELLS], sum;
    MPI_Request requests[2 * MESSAGES];
    MPI_Status statuses[2 * MESSAGES];

    for (int step = 0; step < STEPS; step++) {
        for (int m = 0; m < MESSAGES; m++)
            mpi->irecv(in[m], CELLS, MPI_DOUBLE, !rank, m, MPI_COMM_WORLD, &requests[m]);
        for (int m = 0; m < MESSAGES; m++)
            mpi->isend(out, 1 << 3 * (m % 3), MPI_DOUBLE, !rank, m, MPI_COMM_WORLD,
                       &requests[MESSAGES + m]);
        mpi->waitall(2 * MESSAGES, requests, statuses);
        mpi->allreduce(out, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    return STEPS * (2 * MESSAGES + 2);
}

/* The library is found by a function that no tool has a reason to replace. */
static struct mpi own_functions(void)
{
    Dl_info where;

    dladdr(dlsym(RTLD_DEFAULT, "PMPI_Get_count"), &where);
    void *library = dlopen(where.dli_fname, RTLD_NOLOAD | RTLD_LAZY);
    return (struct mpi){dlsym(library, "PMPI_Send"),    dlsym(library, "PMPI_Recv"),
                        dlsym(library, "PMPI_Isend"),   dlsym(library, "PMPI_Irecv"),
                        dlsym(library, "PMPI_Waitall"), dlsym(library, "PMPI_Allreduce")};
}

static int ascending(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static double median(double *values, int count)
{
    qsort(values, count, sizeof *values, ascending);
    return values[count / 2];
}

static void measure(const char *name, int (*run)(const struct mpi *))
{
    const struct mpi sides[] = {
        own_functions(), {MPI_Send, MPI_Recv, MPI_Isend, MPI_Irecv, MPI_Waitall, MPI_Allreduce}};
    double bare[ROUNDS], added[ROUNDS], reads = INFINITY, end = now() + LONGEST_S;
    int round = 0;

    for (int go_on = 1; go_on && round < ROUNDS; round++) {
        double ns[2];

        for (int turn = 0; turn < 2; turn++) {
            int side = (round + turn) % 2;

            MPI_Barrier(MPI_COMM_WORLD);
            double start = now();
            int calls = run(&sides[side]);
            ns[side] = (now() - start) * 1e9 / calls;
        }
        bare[round] = ns[0];
        added[round] = ns[1] - ns[0];
        reads = fmin(reads, two_reads_ns());
        go_on = now() < end;
        MPI_Bcast(&go_on, 1, MPI_INT, 0, MPI_COMM_WORLD);
    }
    if (rank == 0)
        printf("cost %s %.3f %.3f %.3f\n", name, median(bare, round), median(added, round), reads);
}

int main(int argc, char **argv)
{
    struct rusage usage;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 1; i < argc; i++)
        measure(argv[i], strcmp(argv[i], "halo") == 0 ? halo : ping_pong);
    MPI_Finalize();
    getrusage(RUSAGE_SELF, &usage);
    if (rank == 0)
        printf("memory %ld\n", usage.ru_maxrss);
    return 0;
}
