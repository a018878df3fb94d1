/* Rebalances its work whenever the collected load balance is poor.
 *
 * The ranks share a row of cells, which cost more the further right they lie. The program does not
 * know that. It starts with equal shares, and learns from popmeter what each share took.
 *
 *     mpicc rebalance.c -o rebalance $(pkg-config --cflags --libs popmeter)
 *     popmeter run -- mpiexec -n 2 ./rebalance
 */
#include <mpi.h>
#include <popmeter.h>
#include <stdio.h>
#include <stdlib.h>

enum { CELLS = 1000, ROUNDS = 6, STEPS = 4 };
static const double GOOD_ENOUGH = 0.95;

static void compute(int first, int end)
{
    double until = MPI_Wtime();

    for (int cell = first; cell < end; cell++)
        until += 1e-10 * cell * cell;
    while (MPI_Wtime() < until)
        continue;
}

/* Rank r has the cells from edges[r] up to edges[r + 1]. Moves the edges so that every rank would
 * have taken the mean time, if the cells of each old share cost alike. */
static void rebalance(int *edges, int ranks, const popmeter_metrics_t *metrics)
{
    double took[ranks], before = 0;
    int moved[ranks], owner = 0;

    MPI_Allgather(&metrics->own_useful_s, 1, MPI_DOUBLE, took, 1, MPI_DOUBLE, MPI_COMM_WORLD);
    for (int rank = 1; rank < ranks; rank++) {
        double wanted = rank * metrics->useful_mean_s;
        while (owner < ranks - 1 && before + took[owner] < wanted)
            before += took[owner++];
        moved[rank] = edges[owner] +
                      (int)((wanted - before) / took[owner] * (edges[owner + 1] - edges[owner]));
    }
    for (int rank = 1; rank < ranks; rank++)
        edges[rank] = moved[rank];
}

int main(int argc, char **argv)
{
    popmeter_region_t *solve = popmeter_region("solve");
    popmeter_metrics_t metrics = POPMETER_METRICS_INIT;
    int rank, ranks;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int *edges = calloc(ranks + 1, sizeof *edges);
    for (int i = 1; i <= ranks; i++)
        edges[i] = CELLS * i / ranks;

    for (int round = 1; round <= ROUNDS; round++) {
        popmeter_region_begin(solve);
        for (int step = 0; step < STEPS; step++) {
            compute(edges[rank], edges[rank + 1]);
            MPI_Barrier(MPI_COMM_WORLD);
        }
        popmeter_region_end(solve);

        /* Every rank gets the same figures, so all decide alike. Unmonitored, the shares stay. */
        if (popmeter_collect_interval(solve, &metrics) != POPMETER_OK)
            continue;
        if (rank == 0)
            printf("round %d: rank 0 has %4d cells, load balance %.2f, parallel efficiency %.2f\n",
                   round, edges[1], metrics.load_balance, metrics.parallel);
        if (metrics.load_balance < GOOD_ENOUGH)
            rebalance(edges, ranks, &metrics);
    }
    free(edges);
    MPI_Finalize();
    return 0;
}
