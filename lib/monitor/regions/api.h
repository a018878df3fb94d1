/* The table through which libpopmeter.so reaches the monitor. */
#ifndef PM_MONITOR_API_H
#define PM_MONITOR_API_H

#include "lib/monitor/regions/regions.h"

extern const struct pm_api pm_api;

/* As the rank enters MPI_Finalize, while MPI still works. Later calls are refused. */
void pm_api_finish(void);

#endif
