/* A plugin that calls MPI and OpenMP's runtime, and is linked with neither. */
#include <stddef.h>

int MPI_Init(int *argc, char ***argv), MPI_Initialized(int *flag), use_openmp(void), use_mpi(void);
void GOMP_barrier(void), GOMP_taskwait(void);

int use_openmp(void)
{
    GOMP_barrier();
    GOMP_taskwait();
    return 1;
}

/* Whether MPI seems to run. */
int use_mpi(void)
{
    int running = 1;

    MPI_Initialized(&running);
    return running || MPI_Init(NULL, NULL) == 0;
}
