/* A region's metrics on demand, as pm_api's `collect` and `poll` give them. */
#ifndef PM_COLLECT_H
#define PM_COLLECT_H

#include "api/table.h"

int pm_collect(int region, intptr_t comm, int flags, popmeter_metrics_t *metrics);
int pm_poll_region(int region, bool node, popmeter_metrics_t *metrics);

#endif
