/* The monitor's side of the region API. */
#ifndef PM_MONITOR_API_H
#define PM_MONITOR_API_H

#include "api/table.h"

extern const struct pm_api pm_api;

/* As the rank enters MPI_Finalize, while MPI still works. Later calls are refused. */
void pm_api_finish(void);

/* In the child of a fork, which is not monitored. */
void pm_api_forked(void);

#endif
