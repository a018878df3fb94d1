/* plain MS [THREADS [MIB]]: a program without MPI, whose OpenMP threads work for MS while it holds
 * that much memory. It prints its CPU time. */
#include <stdlib.h>
#include <sys/mman.h>

#include "work.h"

int main(int argc, char **argv)
{
    double end = now() + 1e-3 * strtod(argv[1], NULL);
    long threads = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
    size_t bytes = (size_t)(argc > 3 ? strtol(argv[3], NULL, 10) : 1) << 20;

    if (mmap(NULL, bytes, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) ==
            MAP_FAILED ||
        threads < 1)
        return 1;
#pragma omp parallel num_threads(threads)
    while (now() < end)
        continue;
    printf("cpu %.3f\n", (double)clock() / CLOCKS_PER_SEC);
    return 0;
}
