/* A rank that sleeps for 3 s, as one does that waits for its GPU. */
#include <mpi.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    sleep(3);
    return MPI_Finalize();
}
