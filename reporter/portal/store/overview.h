/* Where the site's hours were lost, and by whom. */
#ifndef PM_OVERVIEW_H
#define PM_OVERVIEW_H

#include "reporter/portal/store/database.h"
#include "reporter/portal/store/filter.h"

/* The history, the findings, and rankings of up to the filter's limit, as openapi.yaml describes
 * them. NULL if memory ran out. */
json_t *pm_overview(struct pm_db *db, const struct pm_filter *filter);

#endif
