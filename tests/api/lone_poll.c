/* Rank 0 polls alone, from a second thread, while every rank's first thread is stuck in MPI. */
#include <pthread.h>
#include <unistd.h>

#include "probe.h"

static void *poll_then_release(void *unused)
{
    popmeter_metrics_t m = POPMETER_METRICS_INIT;

    do {
        usleep(10000);
        EXPECT(popmeter_poll_node(popmeter_region("stuck"), &m), POPMETER_OK);
    } while (m.ranks < ranks || m.mpi_mean_s < 0.1);
    print_metrics("stuck", &m);
    for (int to = 0; to < ranks; to++)
        MPI_Send(NULL, 0, MPI_INT, to, 0, MPI_COMM_WORLD);
    return unused;
}

int main(void)
{
    pthread_t thread;

    start_mpi(MPI_THREAD_MULTIPLE);
    const int polls = rank == 0;
    if (polls)
        pthread_create(&thread, NULL, poll_then_release, NULL);
    popmeter_region_begin(popmeter_region("stuck"));
    MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    popmeter_region_end(popmeter_region("stuck"));
    if (polls)
        pthread_join(thread, NULL);
    MPI_Finalize();
}
