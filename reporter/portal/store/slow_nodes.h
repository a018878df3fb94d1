/* The nodes that are slower than their jobs' other nodes again and again. docs/portal.md has the
 * rule. */
#ifndef PM_SLOW_NODES_H
#define PM_SLOW_NODES_H

#include "reporter/portal/store/database.h"
#include "reporter/portal/store/filter.h"

/* By the filter's cluster and period, as openapi.yaml describes it. NULL if memory ran out. */
json_t *pm_slow_nodes(struct pm_db *db, const struct pm_filter *filter);

#endif
