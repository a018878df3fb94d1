/* Runs an MPI program that was built as a library, as Python runs mpi4py: the process starts
 * without MPI. Usage: host GLOBAL_LIBRARY PROGRAM [ARGUMENT]... */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    void *global = argc > 2 ? dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
    void *program = global ? dlopen(argv[2], RTLD_NOW | RTLD_LOCAL) : NULL;
    int (*run)(int, char **) = program ? dlsym(program, "main") : NULL;

    if (!run) {
        fprintf(stderr, "host: %s\n", argc > 2 ? dlerror() : "two libraries are needed");
        return 2;
    }
    return run(argc - 2, argv + 2);
}
