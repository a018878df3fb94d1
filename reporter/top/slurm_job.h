/* What `top --job` asks of Slurm: squeue finds the job, and srun reaches its nodes. */
#ifndef PM_SLURM_JOB_H
#define PM_SLURM_JOB_H

#include "reporter/base/child.h"
#include "reporter/top/source.h"

enum { PM_COMPONENTS_MAX = 128 }; /* Slurm's own limit */

struct pm_slurm_job {
    unsigned long id; /* plain, also of an array task; component N has this plus N */
    bool heterogeneous;
    int components, nodes;           /* Slurm gives no node to two components */
    int nodes_of[PM_COMPONENTS_MAX]; /* 0 for one that does not run */
    char other_state[32];            /* of the first that does not */
};

/* Fails unless the job is running. Any name of a heterogeneous job stands for all of it, since one
 * run may span its components. Removes Slurm's options from this process's environment. */
int pm_slurm_job_find(const char *name, struct pm_slurm_job *job, struct pm_error *error);

/* Starts a step with one `popmeter top --feed` for each of the job's `nodes`. */
int pm_slurm_job_start_feeds(const struct pm_slurm_job *job,
                             const struct pm_source_options *options, struct pm_child *srun,
                             struct pm_error *error);

#endif
