/* Lists of jobs, filtered and sorted. The shapes are those of openapi.yaml. Thread-safe. */
#ifndef PM_JOBS_H
#define PM_JOBS_H

#include "reporter/portal/store/store.h"

/* {"jobs": [...], "totals": {...}, "more": BOOLEAN}.
 *
 * To walk a long list, pass a `cursor` that starts at PM_JOBS_FIRST: each call then goes on after
 * the last job of the call before, whatever has been posted meanwhile. Else pass NULL. */
#define PM_JOBS_FIRST UINT64_MAX
json_t *pm_jobs_list(struct pm_store *store, const struct pm_filter *filter, uint64_t *cursor,
                     struct pm_error *error);

#endif
