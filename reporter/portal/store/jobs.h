/* Lists of jobs, filtered and sorted. The shapes are those of openapi.yaml. */
#ifndef PM_JOBS_H
#define PM_JOBS_H

#include "reporter/portal/store/order.h"

/* Starts as all zeros. */
struct pm_jobs_cursor {
    struct pm_place last;
    double matches;
};

/* {"jobs": [...], "totals": {...}, "more": BOOLEAN}, or NULL if memory ran out.
 *
 * To walk a long list, pass a `cursor`: each call then goes on after the last job of the call
 * before, whatever has been posted meanwhile, and only the first has the totals. Else pass NULL. */
json_t *pm_jobs_list(struct pm_db *db, const struct pm_filter *filter,
                     struct pm_jobs_cursor *cursor);

/* The Job of a row of `listed`, or NULL. */
json_t *pm_jobs_read(struct pm_db *db, int64_t id);

#endif
