#include "reporter/delivery/node/supervise.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "reporter/base/child.h"
#include "reporter/base/install.h"
#include "reporter/delivery/gather/message.h"
#include "reporter/delivery/node/deliver.h"

void pm_supervisor_start(struct pm_supervisor *supervisor)
{
    char program[PATH_MAX];
    struct pm_error error, ignored;

    *supervisor = (struct pm_supervisor){.gatherer = -1, .control = -1};
    if (pm_install_path("popmeter-gather", program, &error) == 0)
        supervisor->gatherer =
            pm_control_spawn(program, PM_SUPERVISOR_RUN, &supervisor->control, &error);
    /* A gatherer that starts and then fails prints its own warning. */
    pm_control_read(supervisor->control, PM_SUPERVISOR_RUN, supervisor->name, &ignored);
    if (supervisor->gatherer < 0)
        pm_warn("each node will report alone: %s", error.text);
    setenv(PM_SUPERVISOR, supervisor->name, 1);
}

/* Reports the dead runs whose watcher was killed with them. */
static void report_orphans(const struct pm_supervisor *supervisor)
{
    double deadline = pm_monotonic_seconds() + PM_ORPHAN_SECONDS;
    struct pm_run *runs = pm_runs_list(NULL);

    for (const struct pm_run *run = runs; run; run = run->next)
        if (!run->alive && strcmp(run->info.supervisor, supervisor->name) == 0)
            pm_deliver_orphan(run, &(struct pm_delivery){run->info.handover, true, deadline, 0});
    pm_runs_free(runs);
}

bool pm_supervisor_stop(struct pm_supervisor *supervisor)
{
    report_orphans(supervisor);
    if (supervisor->gatherer < 0)
        return true;
    shutdown(supervisor->control, SHUT_WR);
    int status = pm_wait(supervisor->gatherer);
    close(supervisor->control);
    if (WIFSIGNALED(status))
        pm_warn("reports may be missing, because popmeter-gather ended with signal %d",
                WTERMSIG(status));
    return !WIFEXITED(status) || WEXITSTATUS(status) != 1;
}
