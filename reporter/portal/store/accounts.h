/* The accounts of whole jobs: the nodes' records, and what follows from them and the runs. */
#ifndef PM_ACCOUNTS_H
#define PM_ACCOUNTS_H

#include "reporter/portal/store/record.h"

struct pm_config;

/* These three are for a write transaction. A large job's account is only marked as stale, since
 * to add it up for each post would take quadratic time. */

/* Stores a valid record, of which `body` is the text. */
void pm_accounts_post(struct pm_db *db, const json_t *record, const char *body, size_t size,
                      enum pm_result *result);

/* After a run of `job` has changed. */
void pm_accounts_follow(struct pm_db *db, int64_t job);

/* Brings a job's figures in the lists up to date. */
void pm_accounts_refresh(struct pm_db *db, int64_t job);

/* The account of one start of a job, from analysis/job.h. `config` may be NULL. */
json_t *pm_accounts_read(struct pm_db *db, int64_t job, const struct pm_config *config);

/* Shows `use` the digest of each run of the job. */
void pm_accounts_each_run(struct pm_db *db, int64_t job, void (*use)(void *, const json_t *),
                          void *context);

#endif
