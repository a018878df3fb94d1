/* Reads the account of the job that a user names. Thread-safe. */
#ifndef PM_WHOLE_JOB_H
#define PM_WHOLE_JOB_H

#include "reporter/portal/store/store.h"

struct pm_config;

enum pm_lookup { PM_LOOKUP_FAILED, PM_LOOKUP_FOUND, PM_LOOKUP_NONE, PM_LOOKUP_AMBIGUOUS };

/* By the filter's job, user, cluster and restart: openapi.yaml's Account. An array's id gives all
 * its tasks, and a requeued job its last start. With `digests`, the account has those of its runs.
 * `error` is filled unless one is found. */
enum pm_lookup pm_whole_job_read(struct pm_store *store, const struct pm_filter *filter,
                                 const struct pm_config *config, bool digests, json_t **account,
                                 struct pm_error *error);

#endif
