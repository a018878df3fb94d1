/* Figures from all the nodes of a Slurm job.
 *
 * One job step with a task on each node lasts as long as the view, so that watching costs the
 * controller one step however long it goes on. Each task sends a JSON array of parts in every
 * interval. srun keeps only short lines of different tasks apart, so the array is cut into lines
 * "@TASK+TEXT", of which the last is "@TASK.TEXT". */
#ifndef PM_REMOTE_H
#define PM_REMOTE_H

#include <stdbool.h>
#include <stdio.h>

#include "reporter/top/source.h"

struct pm_remote;

struct pm_remote *pm_remote_start(const struct pm_source_options *options, struct pm_error *error);
void pm_remote_stop(struct pm_remote *remote);

/* The plain id of the job, or of its first component. */
unsigned long pm_remote_job(const struct pm_remote *remote);

int pm_remote_descriptor(const struct pm_remote *remote);

/* Takes in what has come. 1 if there may be more, 0 if the job has ended, -1 if srun failed. */
int pm_remote_read(struct pm_remote *remote, struct pm_error *error);

/* Whether every node has answered since the last take. */
bool pm_remote_all_answered(const struct pm_remote *remote);

/* Takes the parts of the nodes that have answered, and counts the others in `silent`. */
json_t *pm_remote_take(struct pm_remote *remote, int *silent);

/* In a task: sends one update. */
int pm_remote_send(FILE *out, const json_t *parts, struct pm_error *error);

#endif
