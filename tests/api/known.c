/* The program that every language repeats: "solve" is unbalanced, and then "next" is collected over
 * a communicator for its second, balanced half. */
#include "probe.h"

int main(void)
{
    popmeter_metrics_t m = POPMETER_METRICS_INIT;
    popmeter_region_t *solve = popmeter_region("solve"), *next = popmeter_region("nächste");
    struct truth solving = {0}, late = {0};

    start_mpi(MPI_THREAD_SINGLE);
    for (int i = 0; i < 3; i++) {
        step(rank ? 0 : 5);
        EXPECT(popmeter_region_begin(solve), POPMETER_OK);
        truth_begin(&solving);
        step(rank ? 40 : 8);
        truth_end(&solving);
        EXPECT(popmeter_region_end(solve), POPMETER_OK);
    }
    print_region("solve", solving);
    EXPECT(popmeter_collect(solve, &m), POPMETER_OK);
    print_metrics("solve", &m);
    EXPECT(popmeter_poll(solve, &m), POPMETER_OK);
    print_metrics("own", &m);
    EXPECT(popmeter_poll_node(solve, &m), POPMETER_OK);
    print_metrics("node", &m);

    popmeter_region_begin(next);
    step(rank ? 0 : 30);
    EXPECT(popmeter_collect_comm(next, MPI_COMM_WORLD, &m), POPMETER_OK);
    truth_begin(&late);
    step(60);
    truth_end(&late);
    EXPECT(popmeter_collect_comm_interval(next, MPI_COMM_WORLD, &m), POPMETER_OK);
    popmeter_region_end(next);
    print_region("late", late);
    print_metrics("late", &m);
    MPI_Finalize();
}
