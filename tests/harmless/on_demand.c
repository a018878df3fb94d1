/* Opens the MPI library that its argument names, unless the process has an MPI already. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stddef.h>

int main(int argc, char **argv)
{
    if (argc != 2 || (!dlsym(RTLD_DEFAULT, "MPI_Init") && !dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL)))
        return 2;
    int (*init)(void *, void *) = (int (*)(void *, void *))dlsym(RTLD_DEFAULT, "MPI_Init");
    int (*finalize)(void) = (int (*)(void))dlsym(RTLD_DEFAULT, "MPI_Finalize");

    return init(NULL, NULL) || finalize();
}
