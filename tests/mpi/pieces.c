/* Pieces of work with a failed poll after each. The truth comes from timing the same pieces without
 * polls, in turns and with the monitor paused. It is in CPU time, which a lost core does not skew.
 * Usage: pieces NANOSECONDS TURNS, with 0 for an empty spin. */
#include <mpi.h>
#include <stdlib.h>

#include "work.h"

enum { PIECES = 10000 };

static volatile double result = 1;

static inline void piece(int steps)
{
    double x = result;

    for (int i = 0; i < steps; i++)
        x = x * 0.999999 + 1e-6;
    result = x;
}

static double cpu_now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
    return (double)t.tv_sec + (double)t.tv_nsec * 1e-9;
}

static double pieces_alone(int steps)
{
    double from = cpu_now();

    for (int i = 0; i < PIECES; i++)
        piece(steps);
    return cpu_now() - from;
}

/* The fewest steps that take this long even in the quickest of several tries. */
static int steps_for(double ns)
{
    int steps = 0;

    for (int tries = 0; ns > 0 && tries < 10; tries++) {
        while (pieces_alone(steps) / PIECES < ns * 1e-9)
            steps += 1 + steps / 16;
    }
    return steps;
}

int main(int argc, char **argv)
{
    int steps = steps_for(strtod(argv[1], NULL) * work_scale), done, value;
    long turns = strtol(argv[2], NULL, 10);
    double elapsed = 0;
    MPI_Request request;

    MPI_Init(&argc, &argv);
    MPI_Irecv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
    for (int turn = 0; turn < turns; turn++) {
        if (steps) {
            MPI_Pcontrol(0);
            worked += pieces_alone(steps);
            MPI_Pcontrol(1);
        }
        elapsed -= cpu_now();
        for (int i = 0; i < PIECES; i++) {
            if (steps)
                piece(steps);
            MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        }
        elapsed += cpu_now();
    }
    printf("truth 0 %.6f %.6f\n", worked, elapsed);
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return MPI_Finalize();
}
