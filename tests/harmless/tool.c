/* Another PMPI tool, which counts one call and makes a collective of its own. */
#include <mpi.h>
#include <stdio.h>

static int calls;

int MPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm)
{
    calls++;
    return PMPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm);
}

int MPI_Finalize(void)
{
    PMPI_Bcast(&calls, 1, MPI_INT, 0, MPI_COMM_WORLD);
    dprintf(1, "tool %d\n", calls);
    return PMPI_Finalize();
}
