/* The week of a user or an account, for view/digest.h. */
#ifndef PM_STORE_DIGEST_H
#define PM_STORE_DIGEST_H

#include "reporter/portal/store/database.h"
#include "reporter/portal/store/filter.h"

struct pm_config;

/* For the filter's user or account, and the seven days that end with the second `filter->to`:
 *   kind, name   "user" or "account", and which
 *   weeks        the Totals of the last few, this one last, each with its "start_unix_s"
 *   classes      of this week, and "jobs", the few that lost the most
 *   change       the costliest of its Findings, with the "advice" and "job" of an example; or null
 * NULL if memory ran out. */
json_t *pm_digest(struct pm_db *db, const struct pm_filter *filter, const struct pm_config *config);

#endif
