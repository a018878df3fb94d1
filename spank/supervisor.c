/* The plugin as the supervisor of a job's MPI runs. See lib/model/supervisor.h.
 *
 * The outermost of the batch step, salloc and srun starts a gatherer, and the others inherit it. */
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#include "lib/pages/image.h"
#include "reporter/base/child.h"
#include "reporter/base/layout.h"
#include "reporter/delivery/gather/control.h"
#include "spank/plugin.h"

/* Slurm passes SLURM_ variables on whatever --export says. */
#define FORWARDED "SLURM_" PM_SUPERVISOR

enum { END_MS = 10000 };

static int control = -1;
static pid_t owner; /* srun and salloc fork, and a child may run their exit handlers */

static void start_in_command(void)
{
    const char *kind = getenv("SLURM_JOB_ID") ? PM_SUPERVISOR_STEP : PM_SUPERVISOR_JOB;
    char program[PATH_MAX], supervisor[PM_SUPERVISOR_SIZE];
    struct pm_error error;
    pid_t child = -1;

    if (pm_plugin_path(PM_PLUGIN_TO_COMMANDS "/popmeter-gather", program, &error) == 0)
        child = pm_control_spawn(program, kind, &control, &error);
    if (child < 0)
        slurm_verbose("popmeter: each node will report alone: %s", error.text);
    /* Once the address has come, the child has detached a copy of itself and exited. */
    if (pm_control_read(control, kind, supervisor, &error) == 0)
        pm_wait(child);
    owner = getpid();
    setenv(PM_SUPERVISOR, supervisor, 1);
}

void pm_supervisor_start_in_command(bool monitored)
{
    if (spank_context() != S_CTX_LOCAL && strcmp(program_invocation_short_name, "salloc") != 0)
        return;
    if (monitored && !getenv(PM_SUPERVISOR))
        start_in_command();
    const char *supervisor = getenv(PM_SUPERVISOR);
    if (supervisor)
        setenv(FORWARDED, supervisor, 1);
    else
        unsetenv(FORWARDED);
}

void pm_supervisor_end_in_command(void)
{
    if (control < 0 || owner != getpid())
        return;
    /* Wait for the gatherer, which closes its end once it has printed the boxes of killed runs. */
    shutdown(control, SHUT_WR);
    poll(&(struct pollfd){control, POLLIN, 0}, 1, END_MS);
}

void pm_supervisor_inherit(spank_t spank, bool batch)
{
    const char *forwarded = pm_step_getenv(spank, FORWARDED);
    char supervisor[PM_SUPERVISOR_SIZE];

    if (forwarded) {
        snprintf(supervisor, sizeof supervisor, "%s", forwarded);
        spank_setenv(spank, PM_SUPERVISOR, supervisor, 1);
    }
    spank_unsetenv(spank, FORWARDED);
    spank_unsetenv(spank, PM_CONTAINER); /* srun or sbatch may have been called in one */
    /* A batch job has nothing to do with the job that submitted it. */
    if (batch) {
        spank_unsetenv(spank, PM_SUPERVISOR);
        spank_unsetenv(spank, "POPMETER_JOB_DIR");
        spank_unsetenv(spank, "POPMETER_HANDOVER");
    }
}

int pm_supervisor_start_in_batch(spank_t spank, const struct pm_job *job, struct pm_error *error)
{
    char supervisor[PM_SUPERVISOR_SIZE];
    int ends[2];

    if (pm_control_pair(ends, error) < 0)
        return -1;
    int status = pm_helper_run(job, "gather", ends[1], error);
    close(ends[1]);
    control = ends[0];
    if (status < 0 || pm_control_read(control, PM_SUPERVISOR_JOB, supervisor, error) < 0)
        return -1;
    spank_setenv(spank, PM_SUPERVISOR, supervisor, 1);
    return 0;
}

int pm_supervisor_control(void)
{
    return control;
}

void pm_supervisor_take_stderr(void)
{
    if (control >= 0)
        pm_control_send(control, PM_CONTROL_STDERR, STDERR_FILENO);
}

static bool has_other_nodes(spank_t spank)
{
    const char *nodes = pm_step_getenv(spank, "SLURM_JOB_NUM_NODES");

    return !nodes || strcmp(nodes, "1") != 0 || pm_step_getenv(spank, "SLURM_HET_SIZE");
}

void pm_supervisor_note_failure(spank_t spank)
{
    if (control >= 0 && has_other_nodes(spank))
        pm_control_send(control, PM_CONTROL_LINGER, -1);
}

void pm_supervisor_end_in_batch(void)
{
    if (control >= 0)
        shutdown(control, SHUT_WR);
}
