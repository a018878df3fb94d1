#include "reporter/report/child.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

int pm_child_start(struct pm_child *child, const char *program, const char *const *words,
                   bool errors, struct pm_error *error)
{
    posix_spawn_file_actions_t actions;
    int ends[2], cause;

    if (pipe2(ends, O_CLOEXEC) < 0)
        return pm_fail(error, "cannot run %s: %m", program);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    if (errors)
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    child->output = fdopen(ends[0], "r");
    cause = child->output
                ? posix_spawnp(&child->pid, program, &actions, NULL, (char *const *)words, environ)
                : errno;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (!cause)
        return 0;
    if (child->output)
        fclose(child->output);
    else
        close(ends[0]);
    errno = cause;
    return pm_fail(error, "cannot run %s: %m", program);
}

int pm_child_finish(struct pm_child *child)
{
    int status = 0;

    fclose(child->output);
    while (waitpid(child->pid, &status, 0) < 0 && errno == EINTR)
        ;
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
