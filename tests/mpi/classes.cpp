// Calls from a C++ method, and an error that leaves MPI as an exception.
#include <mpi.h>

#include <cstdio>
#include <stdexcept>

#include "work.h"

namespace solver
{
struct Grid {
    int exchanges = 0;
    __attribute__((noinline)) void exchange()
    {
        MPI_Barrier(MPI_COMM_WORLD);
        exchanges++;
    }
};
} // namespace solver

static void throw_error(MPI_Comm *, int *, ...)
{
    throw std::runtime_error("refused");
}

int main(int argc, char **argv)
{
    MPI_Errhandler handler;
    solver::Grid grid;
    int rank = 0;

    MPI_Init(&argc, &argv);
    double started = now();
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_create_errhandler(throw_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    try {
        MPI_Send(&rank, 1, MPI_INT, 99, 0, MPI_COMM_WORLD);
    } catch (const std::runtime_error &error) {
        std::puts(error.what());
    }
    for (int step = 0; step < 20; step++) {
        work(rank ? 20 : 4);
        grid.exchange();
    }
    print_truth(rank, started);
    MPI_Finalize();
    return 0;
}
