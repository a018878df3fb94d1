/* Reads the clock for half a second under 20 calls, and prints the share of that time in which it
 * did not run. */
#include <mpi.h>

#include "work.h"

__attribute__((noinline)) static double stolen(int depth)
{
    volatile char frame[400] = {0};
    double start = now(), last = start, gaps = 0;

    if (depth > 0)
        return stolen(depth - 1) + frame[0];
    while (last - start < 0.5) {
        double next = now();

        gaps += next - last > 500e-9 ? next - last : 0;
        last = next;
    }
    return gaps / (last - start);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    printf("%f\n", stolen(20));
    MPI_Finalize();
    return 0;
}
