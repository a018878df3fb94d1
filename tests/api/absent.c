/* Collects twice whoever is monitored, and then needs its own collectives to be intact. The last
 * rank is late by the seconds given. */
#include <unistd.h>

#include "probe.h"

int main(int argc, char **argv)
{
    popmeter_metrics_t m = POPMETER_METRICS_INIT;
    popmeter_region_t *global = popmeter_region("Global");
    int sum;

    start_mpi(MPI_THREAD_SINGLE);
    if (argc > 1 && rank == ranks - 1)
        usleep((useconds_t)(1e6 * strtod(argv[1], NULL)));
    int first = popmeter_collect(global, &m), second = popmeter_collect(global, &m);
    int alone = popmeter_collect_comm(global, MPI_COMM_SELF, &m);
    MPI_Allreduce(&ranks, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    EXPECT(sum, ranks * ranks);
    if (argc > 1) {
        MPI_Comm copy;
        MPI_Request request;
        MPI_Comm_dup(MPI_COMM_WORLD, &copy);
        MPI_Iallreduce(&rank, &sum, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        EXPECT(sum, ranks - 1);
        MPI_Comm_free(&copy);
    }
    printf("rank %d: %d %d %d\n", rank, first, second, alone);
    MPI_Finalize();
}
