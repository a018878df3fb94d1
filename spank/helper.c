/* Starts popmeter-collect, so that nothing which can crash or hang runs inside slurmstepd. */
#include <dlfcn.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "reporter/base/child.h"
#include "reporter/base/layout.h"
#include "reporter/base/seconds.h"
#include "spank/plugin.h"

/* A last resort, for a disk that hangs. The helper has shorter time limits of its own. */
enum { HELPER_SECONDS = 25, TASKS_MAX = 1024 };

static struct {
    uint32_t task;
    double seconds;
    char argument[40];
} ended[TASKS_MAX];
static int ended_count;

int pm_plugin_path(const char *relative, char path[PATH_MAX], struct pm_error *error)
{
    char self[PATH_MAX], joined[2 * PATH_MAX];
    Dl_info plugin;

    if (!dladdr(pm_plugin_path, &plugin) || !realpath(plugin.dli_fname, self))
        return pm_fail(error, "cannot find the plugin's own folder");
    snprintf(joined, sizeof joined, "%s/%s", dirname(self), relative);
    if (!realpath(joined, path))
        return pm_fail(error, "%s: %m", joined);
    return 0;
}

/* Starts the helper in its own process group, with no environment but slurmd's SLURM_CONF. SIGTERM
 * is blocked, because proctrack/linuxproc sends it to every descendant of slurmstepd when a job
 * ends. */
static pid_t spawn(const char *const argv[], int input, int output, int namespace,
                   struct pm_error *error)
{
    const char *conf = getenv("SLURM_CONF");
    char setting[PATH_MAX + 16], *environment[] = {conf ? setting : NULL, NULL};
    int fds[] = {input >= 0 ? input : PM_FD_NULL, output,
                 output, [PM_NAMESPACE_FD] = namespace >= 0 ? namespace : STDIN_FILENO};
    sigset_t blocked;

    snprintf(setting, sizeof setting, "SLURM_CONF=%s", conf ? conf : "");
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGTERM);
    return pm_spawn(
        &(struct pm_spawn){argv[0], argv, environment, fds, PM_NAMESPACE_FD + 1, &blocked}, error);
}

void pm_helper_note_end(spank_t spank)
{
    if (ended_count < TASKS_MAX &&
        spank_get_item(spank, S_TASK_GLOBAL_ID, &ended[ended_count].task) == ESPANK_SUCCESS)
        ended[ended_count++].seconds = pm_monotonic_seconds();
}

static void add_ends(const char **argv)
{
    for (int i = 0; i < ended_count; i++) {
        snprintf(ended[i].argument, sizeof ended[i].argument, "--ended=%u:%.3f", ended[i].task,
                 pm_monotonic_seconds() - ended[i].seconds);
        argv[i] = ended[i].argument;
    }
}

/* Logs the start of what the helper prints, and tells whether the helper ended in time. */
static bool log_until_end(int output)
{
    char text[4096], discarded[4096];
    double deadline = pm_monotonic_seconds() + HELPER_SECONDS;
    size_t used = 0;
    ssize_t got;

    do {
        size_t room = sizeof text - 1 - used;
        got = pm_read_until(output, room ? text + used : discarded, room ? room : sizeof discarded,
                            deadline);
        used += room && got > 0 ? got : 0;
    } while (got > 0);
    text[used] = '\0';
    for (char *c = text; *c; c++)
        if (*c != '\n' && (*c < ' ' || *c > '~'))
            *c = '?';
    for (char *rest = text, *line; (line = strtok_r(rest, "\n", &rest));)
        slurm_error("popmeter: %s", strncmp(line, "popmeter: ", 10) == 0 ? line + 10 : line);
    return got == 0;
}

int pm_helper_run(const struct pm_job *job, const char *action, int input, struct pm_error *error)
{
    char program[PATH_MAX], uid[16], gid[16];
    int output[2];

    if (pm_plugin_path(PM_PLUGIN_TO_COMMANDS "/popmeter-collect", program, error) < 0)
        return -1;
    if (pipe2(output, O_CLOEXEC) < 0)
        return pm_fail(error, "cannot run %s: %m", program);
    snprintf(uid, sizeof uid, "%u", job->uid);
    snprintf(gid, sizeof gid, "%u", job->gid);
    const char *config = job->config->path ? job->config->path : "";
    const char *argv[8 + TASKS_MAX] = {program, action, config, uid, gid, job->node, job->step};
    if (strcmp(action, "watch") != 0) /* which outlasts them, and may start in another thread */
        add_ends(argv + 7);
    pid_t child = spawn(argv, input, output[1], job->namespace, error);
    close(output[1]);
    bool in_time = child > 0 && log_until_end(output[0]);
    close(output[0]);
    if (child < 0)
        return -1;
    if (!in_time) {
        kill(-child, SIGKILL);
        waitpid(child, NULL, WNOHANG);
        return pm_fail(error, "%s did not end in %d s", program, HELPER_SECONDS);
    }
    int status = pm_wait(child);
    if (WIFSIGNALED(status))
        return pm_fail(error, "%s ended with signal %d", program, WTERMSIG(status));
    return 0;
}
