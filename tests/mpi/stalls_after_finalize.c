/* A tool behind the monitor, in whose MPI_Finalize a rank stays for ever. */
#include <mpi.h>
#include <unistd.h>

int MPI_Finalize(void)
{
    PMPI_Finalize();
    for (;;)
        pause();
}
