/* What the plugin's files on a node say of a job and its runs. See record.h. Root writes them and
 * anyone may read them, so a job's output and the portal get the same figures. */
#ifndef PM_JOB_FACTS_H
#define PM_JOB_FACTS_H

#include <jansson.h>

#include "reporter/delivery/job/record.h"

/* Replaces what a report claims about its job with what Slurm has recorded. `records` is the node's
 * folder, and `ended` the step that has just ended, or "". Conclude the report afterwards. */
void pm_facts_apply(json_t *report, int records, const struct pm_record *job, const char *ended);

/* For a process of the job: sets only the run's CPUs. `handover` is the job's folder of that name.
 * It does nothing where there are no records. */
void pm_facts_set_cores(json_t *report, const char *handover);

/* This node's record of job `id`, as report/node_record.h describes it. */
json_t *pm_facts_node_record(int records, const char *id, const char *user);

/* What Slurm's controller says of the job now, through popmeter-describe. */
json_t *pm_facts_ask_controller(const char *id, struct pm_error *error);

/* What gres.conf says of a node's GPUs, the same way; see spank/gres.h. */
json_t *pm_facts_ask_gres_conf(const char *node, struct pm_error *error);

/* Adds the controller's answer to a record, if the two together tell what was allocated.
 * `records` may be -1. */
void pm_facts_add_slurm(json_t *record, const json_t *described, int records);

#endif
