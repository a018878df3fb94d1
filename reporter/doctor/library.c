#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "lib/model/choice.h"
#include "reporter/base/install.h"
#include "reporter/doctor/check.h"

static void check_monitor(const char *library, const char *abi)
{
    char name[64], path[PATH_MAX];
    struct pm_error error;

    snprintf(name, sizeof name, "monitor-%s.so", abi);
    if (pm_install_path(name, path, &error) < 0)
        pm_finding(PM_PROBLEM, "Build popmeter again where that MPI's compiler wrapper is in PATH.",
                   "The monitor for %s is missing: %s", library, error.text);
    else
        pm_finding(PM_FINE, NULL, "It uses %s, which the monitor for %s serves.", library, abi);
}

static bool defines(void *handle, const char *library, const char *name)
{
    void *symbol = dlsym(handle, name);
    Dl_info where;

    return symbol && dladdr(symbol, &where) && strcmp(where.dli_fname, library) == 0;
}

enum pm_mpi_verdict pm_check_library(const char *library)
{
    void *handle = dlopen(library, RTLD_LAZY | RTLD_LOCAL);

    if (!handle || !defines(handle, library, "MPI_Init"))
        return PM_MPI_NONE;
    if (!defines(handle, library, "PMPI_Init")) {
        if (dlsym(handle, "PMPI_Init") && pm_mpi_abi(handle)) /* a tool in front of an MPI */
            return PM_MPI_NONE;
        pm_finding(PM_PROBLEM, "Use the build of the program that links a real MPI.",
                   "%s is a stand-in for MPI: it has no PMPI_ functions.", library);
    } else if (!pm_mpi_abi(handle)) {
        pm_finding(PM_PROBLEM,
                   "Use an MPI with the ABI of MPICH, of Open MPI or of the MPI 5 standard.",
                   "%s is an unknown MPI, so its calls are passed on unmeasured.", library);
    } else {
        check_monitor(library, pm_mpi_abi(handle));
    }
    return pm_problems() ? PM_MPI_UNSERVED : PM_MPI_SERVED;
}
