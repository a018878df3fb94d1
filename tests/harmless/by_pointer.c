/* Opens toy_mpi.c, finds its barrier with RTLD_DEFAULT and closes it again, which the loader then
 * ignores. Prints how many of 100 calls succeed, and how often all but the first took the loader's
 * lock. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

/* One call site, however the compiler unrolls its callers' loops. */
__attribute__((noinline)) static int succeeds(int (*barrier)(int))
{
    return barrier(0) == 1;
}

int main(int argc, char **argv)
{
    void *library = argc == 2 ? dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
    int (*barrier)(int) = dlsym(RTLD_DEFAULT, "MPI_Barrier");
    _Atomic int *locks = dlsym(RTLD_DEFAULT, "loader_locks");
    int sum = 0;

    if (!library || !barrier || !locks)
        return 2;
    dlclose(library);
    for (int i = 0; i < 100; i++) {
        if (i == 1)
            *locks = 0;
        sum += succeeds(barrier);
    }
    printf("%d %d\n", sum, *locks);
    return 0;
}
