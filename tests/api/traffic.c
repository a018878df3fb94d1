/* Collects while the program's own wildcard receives and collectives are under way, and over
 * communicators that come and go. */
#include "probe.h"

int main(void)
{
    popmeter_metrics_t m = POPMETER_METRICS_INIT;
    popmeter_region_t *global = popmeter_region("Global");
    MPI_Request receive, reduce;
    MPI_Errhandler handler;
    int got = -1, one = 1, sum = 0, arrived;

    start_mpi(MPI_THREAD_SINGLE);
    MPI_Irecv(&got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &receive);
    MPI_Iallreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &reduce);
    EXPECT(popmeter_collect(global, &m), POPMETER_OK);
    EXPECT(m.ranks, ranks);
    MPI_Wait(&reduce, MPI_STATUS_IGNORE);
    EXPECT(sum, ranks);
    /* Now the collect comes before the program's collective on some ranks and after it on others.
     */
    if (rank % 2)
        MPI_Iallreduce(&one, &sum, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD, &reduce);
    EXPECT(popmeter_collect_interval(global, &m), POPMETER_OK);
    if (rank % 2 == 0)
        MPI_Iallreduce(&one, &sum, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD, &reduce);
    MPI_Wait(&reduce, MPI_STATUS_IGNORE);
    EXPECT(sum, 1);
    MPI_Test(&receive, &arrived, MPI_STATUS_IGNORE);
    EXPECT(arrived, 0);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Send(&rank, 1, MPI_INT, rank, 0, MPI_COMM_WORLD);
    MPI_Wait(&receive, MPI_STATUS_IGNORE);
    EXPECT(got, rank);
    MPI_Comm_get_errhandler(MPI_COMM_WORLD, &handler);
    EXPECT(handler, MPI_ERRORS_ARE_FATAL);

    /* More than MPICH has room for at once, and each likely to get the last one's handle. */
    for (int i = 0; i < 2100; i++) {
        MPI_Comm alone;
        MPI_Comm_dup(MPI_COMM_SELF, &alone);
        EXPECT(popmeter_collect_comm(global, alone, &m), POPMETER_OK);
        EXPECT(m.ranks, 1);
        MPI_Comm_free(&alone);
    }
    MPI_Comm kept;
    MPI_Comm_dup(MPI_COMM_WORLD, &kept);
    EXPECT(popmeter_collect_comm(global, kept, &m), POPMETER_OK);
    EXPECT(m.ranks, ranks);
    MPI_Finalize();
}
