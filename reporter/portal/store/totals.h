/* Keeps a job's rows of `totals` in step with its runs, at a cost that does not grow with them. */
#ifndef PM_TOTALS_H
#define PM_TOTALS_H

#include "reporter/portal/store/database.h"

/* Subtract a run before its row changes, and add it afterwards. A run that has no report yet is
 * not counted. */
void pm_totals_subtract(struct pm_db *db, int64_t job, int64_t run);
void pm_totals_add(struct pm_db *db, int64_t job, int64_t run, int64_t application);

/* Gives a job that has an account a row, also if it has no run. Until one comes, `program` is its
 * application. */
void pm_totals_add_job(struct pm_db *db, int64_t job, int64_t program, double started,
                       double ended);

#endif
