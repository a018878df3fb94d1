/* A serial stand-in for MPI, with a user of it. -DUNKNOWN_ABI gives it a PMPI layer as well. */
#include <stdio.h>

int MPI_Init(int *argc, char ***argv), MPI_Barrier(int comm), MPI_Finalize(void), use(void);
void mpi_bcast_(int *value, double scale);

#ifdef UNKNOWN_ABI
int PMPI_Init(int *argc, char ***argv) __attribute__((alias("MPI_Init")));
int PMPI_Barrier(int comm) __attribute__((alias("MPI_Barrier")));
#endif

#ifndef USER
int MPI_Init(int *argc, char ***argv)
{
    return argc || argv;
}

int MPI_Barrier(int comm)
{
    return 40 + comm;
}

int MPI_Finalize(void)
{
    return 0;
}

void mpi_bcast_(int *value, double scale)
{
    *value = (int)(*value * scale);
}

int use(void)
{
    int value = MPI_Init(NULL, NULL) + MPI_Barrier(2);
    mpi_bcast_(&value, 1.5);
    return value + MPI_Finalize();
}
#else
int main(void)
{
    printf("%d %d\n", use(), MPI_Barrier(1));
    return 0;
}
#endif
