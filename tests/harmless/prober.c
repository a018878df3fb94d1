/* Uses MPI only if it finds one running, as libraries with optional MPI support do. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

int MPI_Initialized(int *flag) __attribute__((weak));

int main(void)
{
    int (*init)(int *, char ***) = (int (*)(int *, char ***))dlsym(RTLD_DEFAULT, "MPI_Init");
    int running = 0;

    if (MPI_Initialized)
        MPI_Initialized(&running);
    puts(running || (init && init(NULL, NULL) == 0) ? "parallel" : "serial");
    return 0;
}
