/* How parts of a report are put into words, alike in every text form. None is made safe yet. */
#ifndef PM_DESCRIBE_H
#define PM_DESCRIBE_H

#include <jansson.h>

#include "reporter/base/text.h"

/* "job 17.0", "job 17.0 on lab" with the cluster, or nothing outside Slurm. */
struct pm_phrase pm_describe_job(const json_t *report, bool cluster);

/* "17", or "15_2" for a task of an array. It takes whatever has a "job". */
struct pm_phrase pm_describe_job_name(const json_t *holder);

/* Whether a user's word names a job as Slurm does: 17, 17_3 or 17+1, with or without a step. */
bool pm_is_job_id(const char *word);

/* "8 ranks on 2 nodes", with the threads if there are any. */
struct pm_phrase pm_describe_size(const json_t *report);

/* "solver.c:133", else "ocean+0x1850", else nothing. */
struct pm_phrase pm_describe_site(const json_t *site);

/* What the monitor had to drop, as one sentence, or nothing. */
struct pm_phrase pm_describe_dropped(const json_t *report);

#endif
