/* Four ranks with different loads, collected over all, over the even or odd ones, and by node. */
#include "probe.h"

int main(void)
{
    static const double ms[] = {60, 180, 300, 660};
    popmeter_metrics_t m = POPMETER_METRICS_INIT;
    popmeter_region_t *solve = popmeter_region("solve");
    struct truth truth = {0};
    MPI_Comm alike;

    start_mpi(MPI_THREAD_SINGLE);
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &alike);
    popmeter_region_begin(solve);
    truth_begin(&truth);
    step(ms[rank]);
    truth_end(&truth);
    popmeter_region_end(solve);
    print_region("solve", truth);
    print_region(rank % 2 ? "odd" : "even", truth);

    EXPECT(popmeter_collect(solve, &m), POPMETER_OK);
    print_metrics("solve", &m);
    EXPECT(popmeter_collect_comm(solve, alike, &m), POPMETER_OK);
    print_metrics(rank % 2 ? "odd" : "even", &m);
    EXPECT(popmeter_poll_node(solve, &m), POPMETER_OK);
    print_metrics("node", &m);
    MPI_Finalize();
}
