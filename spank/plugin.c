/* The callbacks, in the order of a job's life. */
#include "spank/plugin.h"

#include <errno.h>
#include <slurm/slurm.h>

#pragma GCC visibility push(default)
SPANK_PLUGIN(popmeter, 1)
#pragma GCC visibility pop
#define CALLBACK __attribute__((visibility("default"))) int

/* Of the step that this slurmstepd runs, if it hands its results over. */
static struct pm_job monitored;
/* The process that takes snapshots ends when this is closed. */
static int lifeline = -1;

static void step_aside(const struct pm_error *error)
{
    slurm_error("popmeter: %s; the job goes on", error->text);
}

static bool has_results(const struct pm_job *job)
{
    return pm_has_entries(job->handover, "") || pm_has_pages(job->config, job->uid);
}

CALLBACK slurm_spank_init(spank_t spank, int count, char **arguments)
{
    (void)count, (void)arguments;
    pm_options_register(spank);
    return ESPANK_SUCCESS;
}

CALLBACK slurm_spank_job_prolog(spank_t spank, int count, char **arguments)
{
    struct pm_job job;
    struct pm_error error;

    if (pm_job_open(&job, spank, count, arguments, &error) < 0 || pm_job_create(&job, &error) < 0)
        step_aside(&error);
    pm_job_close(&job);
    return ESPANK_SUCCESS;
}

static int start_snapshots(const struct pm_job *job, struct pm_error *error)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return pm_fail(error, "cannot start snapshots: %m");
    lifeline = ends[1];
    int status = pm_helper_run(job, "watch", ends[0], error);
    close(ends[0]);
    return status;
}

/* 1 if the step will have results to hand over, else 0, or -1. */
static int begin_step(struct pm_job *job, spank_t spank, enum pm_wish wish, struct pm_error *error)
{
    const struct pm_config *config = job->config;

    if (wish != PM_WISH_ON && !config->slurm.default_on)
        return 0;
    int included = pm_job_is_included(job, error);
    if (included <= 0)
        return included;
    if (pm_step_switch_on(spank, job, error) < 0)
        return -1;
    if (!pm_config_posts(config))
        return 0;
    if (pm_step_enter(job, spank, error) < 0)
        return -1;
    if (config->slurm.snapshot_seconds > 0 && start_snapshots(job, error) < 0)
        step_aside(error);
    return 1;
}

CALLBACK slurm_spank_init_post_opt(spank_t spank, int count, char **arguments)
{
    struct pm_error error;
    uint32_t step;

    if (spank_context() == S_CTX_LOCAL || spank_context() == S_CTX_ALLOCATOR)
        pm_wish_forward();
    if (spank_context() != S_CTX_REMOTE ||
        spank_get_item(spank, S_JOB_STEPID, &step) != ESPANK_SUCCESS || step == SLURM_EXTERN_CONT)
        return ESPANK_SUCCESS;

    enum pm_wish wish = pm_wish_of_step(spank);
    if (wish == PM_WISH_OFF) {
        pm_step_switch_off(spank);
        return ESPANK_SUCCESS;
    }
    int status = pm_job_open(&monitored, spank, count, arguments, &error);
    if (status == 0)
        status = begin_step(&monitored, spank, wish, &error);
    if (status < 0)
        step_aside(&error);
    if (status <= 0)
        pm_job_close(&monitored);
    return ESPANK_SUCCESS;
}

CALLBACK slurm_spank_task_exit(spank_t spank, int count, char **arguments)
{
    (void)count, (void)arguments;
    pm_helper_note_end(spank);
    return ESPANK_SUCCESS;
}

/* By now the tasks are dead and srun knows it, so time spent here delays only the next step. */
CALLBACK slurm_spank_exit(spank_t spank, int count, char **arguments)
{
    struct pm_error error;

    (void)spank, (void)count, (void)arguments;
    if (!monitored.config)
        return ESPANK_SUCCESS;
    if (lifeline >= 0)
        close(lifeline);
    if (has_results(&monitored) && pm_helper_run(&monitored, "step", -1, &error) < 0)
        step_aside(&error); /* the record stays, for the epilog to try again */
    else
        pm_step_leave(&monitored);
    pm_job_close(&monitored);
    return ESPANK_SUCCESS;
}

static int end_job(const struct pm_job *job, struct pm_error *error)
{
    struct pm_error later;
    int status = 0;

    if (pm_config_posts(job->config) && (has_results(job) || pm_has_queued_reports(job->config)))
        status = pm_helper_run(job, "job", -1, error);
    if (!pm_job_leave(job))
        return status;
    /* Root removes nothing inside the user's folder. The user's own process does. */
    if (rmdir(job->handover) < 0 && errno != ENOENT &&
        (pm_helper_run(job, "clean", -1, &later) < 0 || rmdir(job->handover) < 0))
        return status < 0 ? status : pm_fail(error, "cannot remove %s", job->handover);
    rmdir(job->folder);
    return status;
}

CALLBACK slurm_spank_job_epilog(spank_t spank, int count, char **arguments)
{
    struct pm_job job;
    struct pm_error error;

    if (pm_job_open(&job, spank, count, arguments, &error) < 0 || end_job(&job, &error) < 0)
        step_aside(&error);
    pm_job_close(&job);
    return ESPANK_SUCCESS;
}
