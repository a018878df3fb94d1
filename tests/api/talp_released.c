/* As a program that was built with the first release's dlb_talp.h calls the library. */
#include <mpi.h>
#include <stdio.h>

struct released_metrics {
    char name[128];
    int cpus, threads, ranks;
    char rest[336 - 140];
};

int popmeter_talp_collect(void *monitor, struct released_metrics *metrics);

int main(int argc, char **argv)
{
    struct {
        _Alignas(8) struct released_metrics metrics;
        long next;
    } memory = {.next = -1};

    MPI_Init(&argc, &argv);
    if (popmeter_talp_collect(NULL, &memory.metrics) == 0)
        printf("%d ranks, %s\n", memory.metrics.ranks, memory.next == -1 ? "intact" : "overrun");
    return MPI_Finalize();
}
