/* popmeter-gather run|job|step|batch: merges the nodes' summaries for a supervisor. See control.h.
 *
 * For the plugin it detaches. "batch" is "job" for a batch step, whose stderr comes later, and it
 * also waits for the job's other steps on the node.
 * The exit status is 1 if no node has connected. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "reporter/base/child.h"
#include "reporter/delivery/gather/control.h"
#include "reporter/delivery/gather/gatherer.h"

/* Signals that are sent to end the job. The gatherer must outlive it to make its report. */
static const int IGNORED[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                              SIGUSR2, SIGALRM, SIGXCPU, SIGPIPE, SIGXFSZ};

static void ignore_signals(void)
{
    sigset_t none;

    for (size_t i = 0; i < sizeof IGNORED / sizeof *IGNORED; i++)
        signal(IGNORED[i], SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static int detach(bool batch, struct pm_error *error)
{
    int nothing = open("/dev/null", O_WRONLY | O_CLOEXEC);

    if (nothing < 0 || daemon(0, 1) < 0)
        return pm_fail(error, "cannot detach: %m");
    dup2(nothing, STDOUT_FILENO);
    if (batch)
        dup2(nothing, STDERR_FILENO);
    close(nothing);
    return 0;
}

int main(int argc, char **argv)
{
    static struct pm_gatherer gatherer;
    const char *kind = argc == 2 ? argv[1] : "";
    bool batch = strcmp(kind, "batch") == 0;
    char supervisor[PM_SUPERVISOR_SIZE];
    struct pm_error error;

    if (!*kind) {
        pm_warn("popmeter-gather is for `popmeter run` and the Slurm plugin to start");
        return 2;
    }
    ignore_signals();
    pm_close_from(batch ? PM_CONTROL_STEPS_FD + 1 : PM_CONTROL_STEPS_FD);
    if (batch) /* other daemons also run as nobody, and must not read its secrets */
        prctl(PR_SET_DUMPABLE, 0);
    gatherer.publisher.is_popmeter_run = strcmp(kind, PM_SUPERVISOR_RUN) == 0;
    if (pm_gatherer_open(&gatherer, &error) < 0 ||
        (!gatherer.publisher.is_popmeter_run && detach(batch, &error) < 0)) {
        pm_warn("%s", error.text);
        return 2;
    }
    pm_address_format(&gatherer.clients.address, batch ? PM_SUPERVISOR_JOB : kind, supervisor);
    send(STDIN_FILENO, supervisor, strlen(supervisor), MSG_NOSIGNAL);

    pm_gatherer_run(&gatherer, STDIN_FILENO, batch ? PM_CONTROL_STEPS_FD : -1);
    pm_gatherer_close(&gatherer);
    /* Converting a trace may take long, so let the user interrupt it now that the job is over. */
    signal(SIGINT, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    pm_publisher_close(&gatherer.publisher);
    return !gatherer.clients.any_authenticated;
}
