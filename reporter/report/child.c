#include "reporter/report/child.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

static int spawn(pid_t *pid, const char *program, const char *const *words, int input, int output,
                 bool errors)
{
    posix_spawn_file_actions_t actions;
    int cause;

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    if (errors)
        posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    cause = posix_spawnp(pid, program, &actions, NULL, (char *const *)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    errno = cause;
    return cause ? -1 : 0;
}

int pm_child_start(struct pm_child *child, const char *program, const char *const *words,
                   bool errors, struct pm_error *error)
{
    int input[2] = {-1, -1}, output[2] = {-1, -1}, status = 0;

    child->output = NULL;
    if (pipe2(input, O_CLOEXEC) < 0 || pipe2(output, O_CLOEXEC) < 0 ||
        !(child->output = fdopen(output[0], "r")) ||
        spawn(&child->pid, program, words, input[0], output[1], errors) < 0) {
        status = pm_fail(error, "cannot run %s: %m", program);
        close(input[1]);
        if (child->output)
            fclose(child->output);
        else
            close(output[0]);
    }
    child->input = input[1];
    close(input[0]);
    close(output[1]);
    return status;
}

void pm_child_close_input(struct pm_child *child)
{
    if (child->input >= 0)
        close(child->input);
    child->input = -1;
}

int pm_child_finish(struct pm_child *child)
{
    int status = 0;

    pm_child_close_input(child);
    fclose(child->output);
    while (waitpid(child->pid, &status, 0) < 0 && errno == EINTR)
        ;
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
