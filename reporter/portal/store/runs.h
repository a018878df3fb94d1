/* Reads runs, by a filter's user, cluster, job, restart, run_id and key. Thread-safe. */
#ifndef PM_RUNS_H
#define PM_RUNS_H

#include "reporter/portal/store/store.h"

/* {"runs": [...], "more": BOOLEAN}, as openapi.yaml describes it. */
json_t *pm_runs_page(struct pm_store *store, const struct pm_filter *filter,
                     struct pm_error *error);

/* Shows `use` the report of the first stored run that matches. The report counts against the
 * memory budget until `use` returns. 1 if there was such a run, 0 if not, -1 on failure; both of
 * these fill `error`. */
typedef void pm_report_user(json_t *report, void *context);
int pm_runs_read(struct pm_store *store, const struct pm_filter *filter, pm_report_user *use,
                 void *context, struct pm_error *error);

#endif
