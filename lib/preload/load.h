/* What routing has to know about the monitor. Any thread. */
#ifndef PM_LOAD_H
#define PM_LOAD_H

#include <stdbool.h>

/* Whether no later MPI_Init can change what pm_monitored says of a definition. */
bool pm_is_decided(const void *definition);

/* Whether a monitor is loaded that times calls, and does not only start and end the run. */
bool pm_is_measuring(void);

/* Whether the library that holds `address` depends on the monitored MPI, as its Fortran bindings
 * do. */
bool pm_uses_monitored_mpi(const void *address);

/* lib/popmeter of this installation, or NULL. */
const char *pm_own_folder(void);

#endif
