/* The GPUs in the account of a job. Amounts are GPU-seconds, and times are seconds since its start.
 */
#ifndef PM_JOB_GPUS_H
#define PM_JOB_GPUS_H

#include <jansson.h>
#include <stdbool.h>

struct pm_config;

/* What jobs and arrays have alike. The first three make up all that was allocated. */
struct pm_gpu_hours {
    double used, lost, unmeasured;
    double energy_j, peak_memory_bytes; /* NAN if not known */
    const char *reason;                 /* of most that is not measured, or NULL */
};

/* `sum` takes the part's reason if the part is more of the unmeasured time than all before it. */
void pm_gpu_hours_add(struct pm_gpu_hours *sum, struct pm_gpu_hours part);

/* A stretch of time in which some GPUs stood still. */
struct pm_gpu_lull {
    double gpus, lost;
    double edge; /* from when on, or until when, that was true of them all */
};

struct pm_job_gpus {
    double started_unix_s, elapsed, count;
    struct pm_gpu_hours hours;
    struct pm_gpu_lull unused, before, after; /* the whole job, its start, and its end */
    double unused_with_process;               /* GPUs */
    /* On a node with unused GPUs: the only one in use, if several processes were on it. */
    struct {
        const char *host;
        double processes, device;
    } crowd;
};

/* Adds up the GPUs of `nodes`, the "node" of each record, and sets the account's keys for them.
 * That has its status and times by now, and perhaps "slurm". The count is 0 if the job has none. */
struct pm_job_gpus pm_job_set_gpus(json_t *account, const json_t *nodes,
                                   const struct pm_config *config);

/* Sets the keys of the hours, and takes "band" from the cores, which are not judged beside GPUs. */
void pm_job_set_gpu_hours(json_t *account, const struct pm_gpu_hours *hours,
                          const struct pm_config *config);

bool pm_job_has_gpus(const json_t *account);

/* rules_gpu.c: puts the finding first in `advice`, unless the GPUs are well used or not judged. */
void pm_advise_on_gpus(const json_t *account, const struct pm_job_gpus *gpus,
                       const struct pm_config *config, json_t *advice, json_t *sbatch);

#endif
