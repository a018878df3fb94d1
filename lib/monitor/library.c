#include "lib/monitor/library.h"

#include <dlfcn.h>
#include <string.h>

struct pm_mpi pm_mpi;
pm_function pm_next[PM_CALLS][2];

/* An executable may hold its own copy of a variable, and then that is the one in use. */
void *pm_mpi_symbol(const char *name)
{
    bool function = strncmp(name, "PMPI", 4) == 0 || strncmp(name, "MPI", 3) == 0;
    void *found = function ? NULL : pm_rank.preload->find_symbol(RTLD_DEFAULT, name);

    if (!found)
        found = pm_rank.preload->find_symbol(pm_rank.preload->mpi_library, name);
    dlerror();
    return found;
}

#ifdef OPEN_MPI
#define HANDLE(constant, symbol) pm_mpi_symbol("ompi_mpi_" #symbol)
#else
#define HANDLE(constant, symbol) constant
#endif

void pm_use_comm_world(void)
{
    pm_mpi.world = HANDLE(MPI_COMM_WORLD, comm_world);
}

bool pm_find_mpi(void)
{
    int missing = 0;

#define FIND(name) missing += !(pm_mpi.name = pm_mpi_symbol("PMPI_" #name));
    PM_OWN_CALLS(FIND)
#undef FIND
    pm_mpi.self = HANDLE(MPI_COMM_SELF, comm_self);
    pm_mpi.world = pm_mpi.comm_null = HANDLE(MPI_COMM_NULL, comm_null);
    pm_mpi.byte = HANDLE(MPI_BYTE, byte);
    pm_mpi.real = HANDLE(MPI_DOUBLE, double);
    pm_mpi.int64 = HANDLE(MPI_INT64_T, int64_t);
    pm_mpi.max = HANDLE(MPI_MAX, op_max);
    pm_mpi.sum = HANDLE(MPI_SUM, op_sum);
    pm_mpi.errors_return = HANDLE(MPI_ERRORS_RETURN, errors_return);
    return missing == 0;
}
