/* Starts popmeter-collect, so that nothing which can crash or hang runs inside slurmstepd. */
#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>

#include "reporter/config/layout.h"
#include "spank/plugin.h"

/* The helper has shorter limits of its own. This one is for a dead disk. */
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

/* In a process group of its own, with no environment. When a job ends, proctrack/linuxproc sends
 * SIGTERM to every descendant of slurmstepd, so the helper starts with that blocked. */
static int spawn(char *const argv[], int input, int output, pid_t *child)
{
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t all, blocked;

    sigfillset(&all);
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGTERM);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK |
                                              POSIX_SPAWN_SETPGROUP);
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, output, STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    if (input >= 0)
        posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
    else
        posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    int code = posix_spawn(child, argv[0], &files, &attributes, argv, (char *[]){NULL});
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return code;
}

static double seconds_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void pm_helper_note_end(spank_t spank)
{
    if (ended_count < TASKS_MAX &&
        spank_get_item(spank, S_TASK_GLOBAL_ID, &ended[ended_count].task) == ESPANK_SUCCESS)
        ended[ended_count++].seconds = seconds_now();
}

static void add_ends(const char **argv)
{
    for (int i = 0; i < ended_count; i++) {
        snprintf(ended[i].argument, sizeof ended[i].argument, "--ended=%u:%.3f", ended[i].task,
                 seconds_now() - ended[i].seconds);
        argv[i] = ended[i].argument;
    }
}

/* Logs the start of what the helper prints, and tells whether the helper ended in time. */
static bool log_until_end(int output)
{
    char text[4096], discarded[4096];
    size_t used = 0;
    ssize_t got = -1;

    for (double end = seconds_now() + HELPER_SECONDS; got != 0 && seconds_now() < end;) {
        size_t room = sizeof text - 1 - used;
        if (poll(&(struct pollfd){output, POLLIN, 0}, 1, 1000) <= 0)
            continue;
        got = read(output, room ? text + used : discarded, room ? room : sizeof discarded);
        used += room && got > 0 ? got : 0;
    }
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
    int output[2], status = 0;
    pid_t child;

    if (pm_plugin_path(PM_PLUGIN_TO_COMMANDS "/popmeter-collect", program, error) < 0)
        return -1;
    if (pipe2(output, O_CLOEXEC) < 0)
        return pm_fail(error, "cannot run %s: %m", program);
    snprintf(uid, sizeof uid, "%u", job->uid);
    snprintf(gid, sizeof gid, "%u", job->gid);
    const char *config = job->config->path ? job->config->path : "";
    const char *argv[8 + TASKS_MAX] = {program, action, config, uid, gid, job->node, job->step};
    add_ends(argv + 7);
    int code = spawn((char *const *)argv, input, output[1], &child);
    close(output[1]);
    bool in_time = code == 0 && log_until_end(output[0]);
    close(output[0]);
    if (code != 0)
        return pm_fail(error, "cannot run %s: %s", program, strerror(code));
    if (!in_time) {
        kill(-child, SIGKILL);
        waitpid(child, NULL, WNOHANG);
        return pm_fail(error, "%s did not end in %d s", program, HELPER_SECONDS);
    }
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    if (WIFSIGNALED(status))
        return pm_fail(error, "%s ended with signal %d", program, WTERMSIG(status));
    return 0;
}
