/* Keeps `listed`, `tags` and `sums` in step with the jobs. For a write transaction. */
#ifndef PM_LISTING_H
#define PM_LISTING_H

#include "reporter/portal/store/database.h"

/* Lists a job, with its components, as its totals and its row of `accounts` now have it. With an
 * `account` from analysis/job.h, its classes and tags are set anew too. `hosts` then maps each of
 * its nodes to how much slower than the others that was, or to null. */
void pm_listing_update(struct pm_db *db, int64_t job, const json_t *account, const json_t *hosts);

/* Before a job's totals are deleted. */
void pm_listing_remove(struct pm_db *db, int64_t job);

/* If nothing is listed yet, as after an upgrade, lists all jobs and marks them as stale. */
void pm_listing_fill(struct pm_db *db);

#endif
