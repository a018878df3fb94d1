/* Every MPI name that the preload exports, and dlsym. */
#include "lib/preload/trampoline.h"

pm_resolver resolve, pm_route_mpi

    .globl dlsym
pm_resolver dlsym, pm_route_dlsym

#define PM_C_ENTRY(name, index) pm_entry name, pm_mpi_targets, index, resolve
#define PM_FORTRAN_ENTRY(name, index) \
    pm_entry name, pm_mpi_targets, index, resolve, popmeter_preload_note
#define PM_FORTRAN_POLL(name, index) /* in polls.c */
#include "entries.inc"
