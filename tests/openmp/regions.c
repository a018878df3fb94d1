/* Times empty parallel regions, in batches, and prints the nanoseconds of the median batch. */
#include <omp.h>
#include <stdlib.h>
#ifndef WITHOUT_MPI
#include <mpi.h>
#endif

#include "work.h"

enum { BATCHES = 41 };

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
    double batches[BATCHES];
    long regions = strtol(argv[1], NULL, 10);

#ifndef WITHOUT_MPI
    MPI_Init(&argc, &argv);
#endif
    /* Where the runtime's structures fall in cache lines changes the result by a third. */
    void *volatile padding = malloc(100000 + (argc > 2 ? strtoul(argv[2], NULL, 10) : 0));
    for (int batch = 0; batch < BATCHES; batch++) {
        double from = now();
        for (long i = 0; i < regions; i++) {
#pragma omp parallel
            __asm__ volatile("");
        }
        batches[batch] = (now() - from) / (double)regions * 1e9;
    }
    free(padding);
    qsort(batches, BATCHES, sizeof *batches, ascending);
    fprintf(stderr, "ns %.1f\n", batches[BATCHES / 2]);
#ifdef __clang__
    printf("control %d\n", omp_control_tool(omp_control_tool_flush, 0, NULL));
#endif
#ifndef WITHOUT_MPI
    MPI_Finalize();
#endif
    return 0;
}
