/* Prints which names of MPI and OpenMP each way of probing finds: first from a constructor, and in
 * the program again after it has opened each argument. A leading + opens one with RTLD_GLOBAL.
 * -DLIBRARY leaves the program out. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

#define NAMES(X)                                                                                   \
    X(MPI_Init) X(MPI_Barrier) X(PMPI_Init) X(MPI_Isendrecv) X(mpi_bcast_) X(GOMP_parallel)

#define DECLARE(name) void name(void) __attribute__((weak));
NAMES(DECLARE)

#define ADDRESS(name) name,
static void (*const volatile table[])(void) = {NAMES(ADDRESS)};

static void look_up(const char *way, void *handle, const char *name)
{
    dlerror();
    void *found = dlsym(handle, name);
    printf(" %s=%s", way, found ? "yes" : dlerror() ? "no" : "null");
}

static void probe_name(const char *who, const char *name, int in_code, int in_data)
{
    printf("%s %s weak=%s data=%s", who, name, in_code ? "yes" : "no", in_data ? "yes" : "no");
    look_up("default", RTLD_DEFAULT, name);
    look_up("next", RTLD_NEXT, name);
    look_up("global", dlopen(NULL, RTLD_LAZY), name);
    printf("\n");
}

static void probe(const char *who)
{
    int index = 0;

#define PROBE(name) probe_name(who, #name, (name) != NULL, table[index++] != NULL);
    NAMES(PROBE)
}

#ifdef LIBRARY
__attribute__((constructor)) static void on_load(void)
{
    probe("library");
}
#else
int main(int argc, char **argv)
{
    probe("program");
    for (int i = 1; i < argc; i++) {
        int global = argv[i][0] == '+';

        if (!dlopen(argv[i] + global, RTLD_NOW | (global ? RTLD_GLOBAL : RTLD_LOCAL)))
            return 1;
        probe("program");
    }
    return 0;
}
#endif
