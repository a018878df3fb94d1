/* Starts the sampler of a job's GPUs; see gpu_sampler.h. No driver is ever called in slurmstepd. */
#include <stdio.h>
#include <sys/file.h>

#include "spank/plugin.h"

/* Without a prolog, the step's environment tells whether to ask the controller for the truth. */
static bool may_have_gpus(const struct pm_job *job, spank_t spank)
{
    struct pm_record record;

    if (pm_job_read_record(job, &record))
        return pm_record_text(&record, PM_RECORD_GPUS);
    return pm_step_getenv(spank, "SLURM_JOB_GPUS") || pm_step_getenv(spank, "SLURM_STEP_GPUS");
}

static bool has_sampler(const struct pm_job *job)
{
    char path[PATH_MAX + 16];

    snprintf(path, sizeof path, "%s/" PM_GPU_LOCK, job->node);
    int lock = open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    if (lock < 0)
        return false;
    bool is_held = flock(lock, LOCK_SH | LOCK_NB) < 0;
    pm_unlock(lock);
    close(lock);
    return is_held;
}

int pm_gpus_start(const struct pm_job *job, spank_t spank, struct pm_error *error)
{
    if (!job->config->gpu.enabled || !may_have_gpus(job, spank) || has_sampler(job))
        return 0;
    return pm_helper_run(job, "gpus", -1, error);
}
