/* The callbacks, in the order of a job's life. */
#include "spank/plugin.h"

#include <errno.h>
#include <slurm/slurm.h>
#include <string.h>

#include "reporter/base/child.h"
#include "reporter/delivery/gather/control.h"

#pragma GCC visibility push(default)
SPANK_PLUGIN(popmeter, 1)
#pragma GCC visibility pop
#define CALLBACK __attribute__((visibility("default"))) int

/* The job of the step that this slurmstepd runs. Its config is NULL unless the step entered it. */
static struct pm_job current_job;
static struct {
    uint32_t tasks, ended;
    int status; /* of the last task that has ended */
    bool batch, is_extern, monitored, metered, failed;
    bool on_first_node; /* known to the extern step */
    bool collected;     /* the reports were collected, and no rank can be left */
    int namespace;      /* the first task sends its mount namespace here; see pm_job */
} step = {.namespace = -1};

static void log_and_continue(const struct pm_error *error)
{
    slurm_error("popmeter: %s; the job goes on", error->text);
}

static bool has_results(const struct pm_job *job)
{
    return pm_has_entries(job->handover, "");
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

    if (pm_job_open(&job, spank, count, arguments, &error) < 0 ||
        pm_job_record_prolog(&job, &error) < 0)
        log_and_continue(&error);
    pm_job_close(&job);
    return ESPANK_SUCCESS;
}

/* Whether srun or salloc should start a gatherer. The nodes make the real decision, so the answer
 * is yes if the site's settings cannot be read here. */
static bool may_be_monitored(int count, char **arguments)
{
    enum pm_choice choice = pm_choice_of_command();
    struct pm_error ignored;
    struct pm_config *config = choice ? NULL : pm_plugin_config(count, arguments, &ignored);
    bool on =
        choice ? choice == PM_CHOICE_ON : !config || !config->path || config->slurm.default_on;

    pm_config_free(config);
    return on;
}

static int begin_monitoring(struct pm_job *job, spank_t spank, struct pm_error *error)
{
    int ends[2];

    if (pm_step_enter(job, spank, error) < 0 || pm_control_pair(ends, error) < 0)
        return -1;
    job->namespace = ends[0];
    step.namespace = ends[1];
    if (pm_step_switch_on(spank, job, error) < 0)
        return -1;
    step.monitored = true;
    if (pm_suspensions_start(job, error) < 0)
        log_and_continue(error);
    if (step.batch && pm_supervisor_start_in_batch(spank, job, error) < 0)
        log_and_continue(error);
    if (step.batch)
        pm_accounting_begin_batch(spank);
    /* Without a gatherer each node reports alone, but no rank waits for another. */
    spank_setenv(spank, PM_SUPERVISOR, step.batch ? PM_SUPERVISOR_JOB : PM_SUPERVISOR_STEP, 0);
    return pm_collector_start(job, error);
}

/* 1 if the site's lists let the job in, which has then entered its folder; else 0, or -1. */
static int enter_if_included(struct pm_job *job, struct pm_error *error)
{
    if (!pm_job_user_is_included(job))
        return 0;
    return pm_job_enter(job, error) < 0 ? -1 : pm_job_partition_is_included(job, error);
}

static int begin_step(struct pm_job *job, spank_t spank, enum pm_choice choice,
                      enum pm_step_kind kind, struct pm_error *error)
{
    bool monitored = choice ? choice == PM_CHOICE_ON : job->config->slurm.default_on;
    int included = pm_accounting_covers(spank, job->config, choice, kind) || monitored
                       ? enter_if_included(job, error)
                       : 0;

    if (included <= 0)
        return included;
    spank_get_item(spank, S_JOB_LOCAL_TASK_COUNT, &step.tasks);
    if (monitored && begin_monitoring(job, spank, error) < 0)
        log_and_continue(error);
    if (pm_gpus_start(job, spank, error) < 0)
        log_and_continue(error);
    if (pm_meter_start(job, spank, kind, error) < 0)
        log_and_continue(error);
    return pm_watcher_start(error);
}

/* Logins and ranks that come by ssh run in the extern step. Also, with PrologFlags=RunInJob Slurm
 * calls neither the plugin's prolog nor its epilog, and this step keeps the job's folder in their
 * place, since it lasts as long as the job. */
static void begin_extern_step(spank_t spank, int count, char **arguments)
{
    struct pm_error ignored; /* a monitored step meets the same error, and logs it */
    struct pm_job *job = &current_job;
    uint32_t node = 1;

    if (pm_job_open(job, spank, count, arguments, &ignored) < 0)
        return;
    spank_get_item(spank, S_JOB_NODEID, &node);
    step.on_first_node = node == 0;
    if (job->config->slurm.default_on && enter_if_included(job, &ignored) == 1) {
        pm_gpus_start(job, spank, &ignored);
        if (pm_meter_start(job, spank, PM_STEP_OTHER, &ignored) == 0)
            pm_watcher_start(&ignored);
    }
    if (job->presence < 0 && !pm_job_has_epilog(job))
        pm_job_enter(job, &ignored);
}

static void begin_own_step(spank_t spank, enum pm_step_kind kind, int count, char **arguments)
{
    enum pm_choice choice = pm_choice_of_step(spank);
    struct pm_error error;

    pm_supervisor_inherit(spank, step.batch);
    pm_accounting_inherit(spank, step.batch);
    if (choice == PM_CHOICE_OFF)
        pm_step_switch_off(spank);
    if ((pm_job_open(&current_job, spank, count, arguments, &error) < 0 ||
         begin_step(&current_job, spank, choice, kind, &error) < 0) &&
        choice != PM_CHOICE_OFF)
        log_and_continue(&error);
}

CALLBACK slurm_spank_init_post_opt(spank_t spank, int count, char **arguments)
{
    uint32_t id;

    if (spank_context() == S_CTX_LOCAL || spank_context() == S_CTX_ALLOCATOR) {
        pm_choice_forward();
        pm_supervisor_start_in_command(may_be_monitored(count, arguments));
    }
    if (spank_context() != S_CTX_REMOTE ||
        spank_get_item(spank, S_JOB_STEPID, &id) != ESPANK_SUCCESS)
        return ESPANK_SUCCESS;

    step.batch = id == SLURM_BATCH_SCRIPT;
    step.is_extern = id == SLURM_EXTERN_CONT;
    if (step.is_extern)
        begin_extern_step(spank, count, arguments);
    else
        begin_own_step(spank,
                       step.batch                     ? PM_STEP_BATCH
                       : id == SLURM_INTERACTIVE_STEP ? PM_STEP_OTHER
                                                      : PM_STEP_SRUN,
                       count, arguments);
    if (current_job.presence < 0)
        pm_job_close(&current_job);
    return ESPANK_SUCCESS;
}

/* In a task that is still root, and has joined the job's namespace if Slurm gives it one. */
CALLBACK slurm_spank_task_init_privileged(spank_t spank, int count, char **arguments)
{
    int task = -1;

    (void)count, (void)arguments;
    spank_get_item(spank, S_TASK_ID, &task);
    int mounts =
        step.namespace >= 0 && task == 0 ? open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC) : -1;
    if (mounts >= 0) {
        pm_control_send(step.namespace, 'n', mounts);
        close(mounts);
    }
    return ESPANK_SUCCESS;
}

/* In the batch script's process, whose stderr is now the job's. */
CALLBACK slurm_spank_task_init(spank_t spank, int count, char **arguments)
{
    (void)spank, (void)count, (void)arguments;
    pm_supervisor_take_stderr();
    return ESPANK_SUCCESS;
}

static bool collect_step(void)
{
    struct pm_error error;
    bool done = !has_results(&current_job) || pm_helper_run(&current_job, "step", -1, &error) == 0;

    if (!done)
        log_and_continue(&error);
    return done;
}

/* Slurm removes the step's cgroup before slurm_spank_exit, so this comes with the last task. */
static void stop_meter(void)
{
    const struct pm_node_usage *node = pm_meter_stop(step.status);
    struct pm_error error;

    step.metered |= node != NULL;
    if (node && pm_accounting_end_step(&current_job, node, &error) < 0)
        log_and_continue(&error);
}

/* Reports are collected here, although that delays srun. In slurm_spank_exit it would hold the
 * step's CPUs after srun has returned, and the next srun would be told to retry. Also, srun must
 * still be alive to print a killed run's box. */
CALLBACK slurm_spank_task_exit(spank_t spank, int count, char **arguments)
{
    (void)count, (void)arguments;
    if (step.tasks == 0)
        return ESPANK_SUCCESS;
    pm_helper_note_end(spank);
    spank_get_item(spank, S_TASK_EXIT_STATUS, &step.status);
    step.failed |= step.status != 0;
    if (step.batch && step.failed)
        pm_supervisor_note_failure(spank);
    if (++step.ended != step.tasks)
        return ESPANK_SUCCESS;
    stop_meter();
    /* A task that was killed may leave ranks behind, which Slurm kills before slurm_spank_exit. */
    if (step.monitored && !step.batch)
        step.collected = collect_step() && !step.failed;
    return ESPANK_SUCCESS;
}

static int end_job(const struct pm_job *job, struct pm_error *error)
{
    struct pm_error later;
    int status = 0;

    if (pm_accounting_end_job(job, step.on_first_node, &later) < 0)
        log_and_continue(&later);
    if (has_results(job) || pm_accounting_has_record(job) ||
        (pm_config_posts(job->config) && pm_has_queued_reports(job->config)))
        status = pm_helper_run(job, "job", -1, error);
    if (!pm_job_remove_records(job))
        return status;
    /* Root removes nothing inside the user's folder. The user's own process does. */
    if (rmdir(job->handover) < 0 && errno != ENOENT &&
        (pm_helper_run(job, "clean", -1, &later) < 0 || rmdir(job->handover) < 0))
        return status < 0 ? status : pm_fail(error, "cannot remove %s", job->handover);
    rmdir(job->folder);
    return status;
}

static void leave_job(void)
{
    struct pm_error error;

    if (pm_job_leave(&current_job, end_job, &error) < 0)
        log_and_continue(&error);
}

/* While the extern step ends, another thread of Slurm 24.11 takes the user's ids for a moment, to
 * shut X11 down. That changes them for all threads, so the work is done in a process of its own. */
static void leave_job_as_root(void)
{
    close(current_job.presence);
    current_job.presence = -1;
    pid_t child = fork();
    if (child == 0) {
        if (seteuid(getuid()) == 0 && setegid(getgid()) == 0)
            leave_job();
        _exit(0);
    }
    if (child > 0)
        pm_wait(child);
}

CALLBACK slurm_spank_exit(spank_t spank, int count, char **arguments)
{
    struct pm_error error;

    (void)spank, (void)count, (void)arguments;
    if (spank_context() == S_CTX_LOCAL || spank_context() == S_CTX_ALLOCATOR)
        pm_supervisor_end_in_command();
    if (!current_job.config)
        return ESPANK_SUCCESS;
    pm_watcher_stop();
    pm_suspensions_stop();
    stop_meter();
    pm_collector_stop();
    /* After a failure the step's record stays, for the end of the job to try again. */
    if (!step.monitored || step.collected || collect_step())
        pm_step_leave(&current_job);
    if (step.batch && step.metered && pm_accounting_end_batch(&current_job, &error) < 0)
        log_and_continue(&error);
    pm_supervisor_end_in_batch();
    if (step.is_extern)
        leave_job_as_root();
    else
        leave_job();
    pm_job_close(&current_job);
    return ESPANK_SUCCESS;
}

CALLBACK slurm_spank_job_epilog(spank_t spank, int count, char **arguments)
{
    struct pm_job job;
    struct pm_error error;

    step.on_first_node = pm_accounting_is_first_node();
    if (pm_job_open(&job, spank, count, arguments, &error) < 0 || end_job(&job, &error) < 0)
        log_and_continue(&error);
    pm_job_close(&job);
    return ESPANK_SUCCESS;
}
