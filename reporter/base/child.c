#include "reporter/base/child.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "reporter/base/install.h"
#include "reporter/base/seconds.h"

pid_t pm_spawn(const struct pm_spawn *spawn, struct pm_error *error)
{
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t all;
    pid_t pid;

    posix_spawn_file_actions_init(&files);
    for (int i = 0; i < spawn->fd_count; i++) {
        if (spawn->fds[i] == PM_FD_NULL)
            posix_spawn_file_actions_addopen(&files, i, "/dev/null", O_RDONLY, 0);
        else if (spawn->fds[i] != PM_FD_INHERIT)
            posix_spawn_file_actions_adddup2(&files, spawn->fds[i], i);
    }
    posix_spawnattr_init(&attributes);
    if (spawn->isolated_mask) {
        sigfillset(&all);
        posix_spawnattr_setsigdefault(&attributes, &all);
        posix_spawnattr_setsigmask(&attributes, spawn->isolated_mask);
        posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK |
                                                  POSIX_SPAWN_SETPGROUP);
    }
    int cause = posix_spawnp(&pid, spawn->program, &files, &attributes, (char *const *)spawn->words,
                             spawn->environment ? spawn->environment : environ);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    errno = cause;
    return cause ? pm_fail(error, "cannot run %s: %m", spawn->program) : pid;
}

int pm_wait(pid_t pid)
{
    int status = 0;

    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    return status;
}

int pm_spawn_and_wait(const char *name, const char *const *words, struct pm_error *error)
{
    char path[PATH_MAX];

    if (pm_install_path(name, path, error) < 0)
        return -1;
    pid_t pid = pm_spawn(&(struct pm_spawn){.program = path, .words = words}, error);
    return pid < 0 ? -1 : pm_wait(pid);
}

ssize_t pm_read_until(int fd, void *bytes, size_t size, double deadline)
{
    for (int left_ms; (left_ms = pm_milliseconds_until(deadline)) > 0;) {
        if (poll(&(struct pollfd){fd, POLLIN, 0}, 1, left_ms) <= 0)
            continue;
        ssize_t got = read(fd, bytes, size);
        if (got >= 0 || (errno != EINTR && errno != EAGAIN))
            return got;
    }
    return -1;
}

void pm_close_from(int lowest)
{
    close(lowest); /* so that there is one to list the others with */
    DIR *descriptors = opendir("/proc/self/fd");

    for (const struct dirent *entry; descriptors && (entry = readdir(descriptors));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd >= lowest && fd != dirfd(descriptors))
            close(fd);
    }
    if (descriptors)
        closedir(descriptors);
}

static int start(struct pm_child *child, const char *program, const char *const *words, bool errors,
                 char **environment, struct pm_error *error)
{
    int input[2] = {-1, -1}, output[2] = {-1, -1};

    *child = (struct pm_child){.pid = -1};
    if (pipe2(input, O_CLOEXEC) < 0 || pipe2(output, O_CLOEXEC) < 0 ||
        !(child->output = fdopen(output[0], "r"))) {
        pm_fail(error, "cannot run %s: %m", program);
    } else {
        int fds[] = {input[0], output[1], errors ? output[1] : PM_FD_INHERIT};
        child->pid = pm_spawn(&(struct pm_spawn){program, words, environment, fds, 3, NULL}, error);
    }
    if (child->pid < 0) {
        close(input[1]);
        if (child->output)
            fclose(child->output);
        else
            close(output[0]);
    }
    child->input = input[1];
    close(input[0]);
    close(output[1]);
    return child->pid < 0 ? -1 : 0;
}

int pm_child_start(struct pm_child *child, const char *program, const char *const *words,
                   bool errors, struct pm_error *error)
{
    return start(child, program, words, errors, environ, error);
}

int pm_child_start_own(struct pm_child *child, const char *path, const char *const *words,
                       struct pm_error *error)
{
    return start(child, path, words, false, pm_install_environment(), error);
}

void pm_child_close_input(struct pm_child *child)
{
    if (child->input >= 0)
        close(child->input);
    child->input = -1;
}

int pm_child_finish(struct pm_child *child)
{
    pm_child_close_input(child);
    fclose(child->output);
    int status = pm_wait(child->pid);
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
