/* The account of a job that is still running, from its nodes. */
#ifndef PM_RUNNING_JOB_H
#define PM_RUNNING_JOB_H

#include <jansson.h>

#include "reporter/base/config.h"

/* Asks the controller, and starts one step that looks at each node. `ended` has the digests of the
 * runs that the portal knows, and may be NULL. */
json_t *pm_running_job_account(const char *job, const json_t *ended, const struct pm_config *config,
                               struct pm_error *error);

/* What that step runs: sends the node's record and its parts of the live runs. `job` is the plain
 * id of the first of `components`. */
int pm_running_job_feed(const char *job, int components, const struct pm_config *config,
                        struct pm_error *error);

#endif
