/* The account of a whole job: the class in which each allocated core-hour falls, the verdict and
 * the advice. docs/job.md explains the figures, and portal/openapi.yaml lists the keys as Account.
 *
 * It is made from the records of the job's nodes and the digests of its MPI runs. The job's output,
 * `popmeter job` and the portal all make it here, so they agree. Thread-safe. */
#ifndef PM_JOB_H
#define PM_JOB_H

#include <jansson.h>

struct pm_config;

/* The little of a valid report that the account needs. */
json_t *pm_run_digest(const json_t *report);

struct pm_job_account;

/* NULL if memory ran out. */
struct pm_job_account *pm_job_account_create(void);

/* Gives the account its "job". Otherwise that comes from the first node's record. */
void pm_job_account_name(struct pm_job_account *account, const json_t *job);

/* Each node and each run once, in any order. The arguments stay the caller's. A record is valid
 * (see report/node_record.h), while a digest may be any JSON. */
void pm_job_account_add_node(struct pm_job_account *account, const json_t *record);
void pm_job_account_add_run(struct pm_job_account *account, const json_t *digest);

/* Frees `account`, and gives its JSON. If no record has told what Slurm allocated, the hours are
 * those of the runs alone. `config` may be NULL. */
json_t *pm_job_account_finish(struct pm_job_account *account, const struct pm_config *config);

/* The same for the tasks of an array, from their accounts. `job` names the array. */
struct pm_array_account;
struct pm_array_account *pm_array_account_create(void);
void pm_array_account_add(struct pm_array_account *array, const json_t *task);
json_t *pm_array_account_finish(struct pm_array_account *array, const json_t *job,
                                const struct pm_config *config);

/* The same for a command outside Slurm, which has only the keys of the GPUs. `node` is as in a
 * record, with its "gpus". */
json_t *pm_command_account(const json_t *node, double started_unix_s, double elapsed,
                           const struct pm_config *config);

/* What the views show of these: "classes" and "gpu_classes", rows with a key, a label, the hours
 * and their share; "facts", pairs of a label and a text; and "notes", sentences. */
json_t *pm_job_view(const json_t *account);

#endif
