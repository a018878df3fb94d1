/* Every MPI name that the preload exports. */
#include "lib/preload/trampoline.h"

pm_resolver resolve, pm_route_mpi

#define PM_C_ENTRY(name, index) pm_entry name, pm_mpi_targets, index, resolve
#define PM_FORTRAN_ENTRY(name, index) \
    pm_entry name, pm_mpi_targets, index, resolve, popmeter_preload_note
#include "entries.inc"
