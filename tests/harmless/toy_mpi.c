/* An MPI of no known ABI, whose barrier returns ANSWER to show which library was reached. */
int PMPI_Init(int *argc, char ***argv), PMPI_Barrier(int comm), PMPI_Finalize(void);

int PMPI_Init(int *argc, char ***argv)
{
    return argc || argv;
}

#ifndef ANSWER
#define ANSWER 1
#endif

int PMPI_Barrier(int comm)
{
    return ANSWER + comm;
}

int PMPI_Finalize(void)
{
    return 0;
}

int MPI_Init(int *argc, char ***argv) __attribute__((alias("PMPI_Init")));
int MPI_Barrier(int comm) __attribute__((alias("PMPI_Barrier")));
int MPI_Finalize(void) __attribute__((alias("PMPI_Finalize")));
