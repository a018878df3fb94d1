// known.c with scope guards, one of which an exception leaves.
#include <stdexcept>
#include <string>

#include "probe.h"

int main()
{
    popmeter_metrics_t m = POPMETER_METRICS_INIT;
    popmeter_region_t *solve = popmeter_region("solve");
    truth solving{}, late{};

    start_mpi(MPI_THREAD_SINGLE);
    for (int i = 0; i < 3; i++) {
        step(rank ? 0 : 5);
        popmeter::scope guard(solve);
        EXPECT(guard.status(), POPMETER_OK);
        truth_begin(&solving);
        step(rank ? 40 : 8);
        truth_end(&solving);
    }
    print_region("solve", solving);
    EXPECT(popmeter_collect(solve, &m), POPMETER_OK);
    print_metrics("solve", &m);
    EXPECT(popmeter_poll(solve, &m), POPMETER_OK);
    print_metrics("own", &m);
    EXPECT(popmeter_poll_node(solve, &m), POPMETER_OK);
    print_metrics("node", &m);
    EXPECT(popmeter::scope("Global").status(), POPMETER_ERR_ARGUMENT);

    try {
        popmeter::scope next(std::string("nächste"));
        step(rank ? 0 : 30);
        EXPECT(popmeter_collect_comm(next.region(), MPI_COMM_WORLD, &m), POPMETER_OK);
        truth_begin(&late);
        step(60);
        truth_end(&late);
        EXPECT(popmeter_collect_comm_interval(next.region(), MPI_COMM_WORLD, &m), POPMETER_OK);
        throw std::runtime_error("done");
    } catch (const std::runtime_error &) {
        print_region("late", late);
    }
    print_metrics("late", &m);
    MPI_Finalize();
}
