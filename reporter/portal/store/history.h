/* A selection of jobs over time. The shapes are those of openapi.yaml. */
#ifndef PM_HISTORY_H
#define PM_HISTORY_H

#include "reporter/portal/store/selection.h"

/* History. Only that of an application is searched for a drop. */
json_t *pm_history(const struct pm_selection *selection, const struct pm_zone *zone);

#endif
