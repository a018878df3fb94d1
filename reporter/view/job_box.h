/* The account of a job, an array or a command as text. These set LC_CTYPE, so they are not
 * thread-safe. */
#ifndef PM_JOB_BOX_H
#define PM_JOB_BOX_H

#include <jansson.h>
#include <stdio.h>

/* What ends a batch job's output. `summed` of its runs have had no box of their own. */
void pm_job_print_box(FILE *out, const json_t *account, int summed);

/* The same with every finding in full, and the tables of GPUs, nodes and runs, or of the worst
 * tasks. */
void pm_job_print_saved(FILE *out, const json_t *account);

/* The rows of the portal's list of jobs. */
void pm_jobs_print(FILE *out, const json_t *jobs);

#endif
