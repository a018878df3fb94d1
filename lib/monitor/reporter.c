/* A child of the program would raise SIGCHLD, and be reaped by a program that waits for any child.
 * So the reporter is a grandchild. Between them stands a clone that sends no signal when it ends,
 * and that only a wait with __WCLONE sees. It shares our memory while this thread is suspended. */
#include "lib/monitor/reporter.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/monitor/launch.h"
#include "lib/pages/folder.h"

enum { STACK = 256 * 1024 };
static char **environment;
static double time_limit;

void pm_reporter_prepare(void)
{
    const struct pm_preload *preload = pm_rank.preload;
    size_t count = 0, kept = 0;

    time_limit =
        pm_setting_seconds("POPMETER_REPORT_SECONDS",
                           preload->setting("POPMETER_TRACE")     ? PM_TRACE_REPORT_SECONDS
                           : preload->setting("POPMETER_PROFILE") ? PM_PROFILE_REPORT_SECONDS
                                                                  : PM_REPORT_SECONDS);
    while (environ && environ[count])
        count++;
    /* Strings that have been in the environment are never freed, so the pointers are enough. */
    environment = calloc(count + 1, sizeof *environment);
    for (size_t i = 0; environment && i < count; i++)
        if (strncmp(environ[i], "LD_PRELOAD=", 11) != 0)
            environment[kept++] = environ[i];
}

struct errand {
    char *argv[3];
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    int failure, status;
};

static int run_errand(void *data)
{
    struct errand *errand = data;
    struct timespec left = {(time_t)time_limit, (long)(time_limit * 1e9) % 1000000000};
    unsigned long default_action[4] = {0};
    sigset_t child_ended;
    pid_t child;

    /* The raw call, because sanitizers keep their table of handlers in the memory that we share. */
    syscall(SYS_rt_sigaction, SIGCHLD, default_action, NULL, _NSIG / 8);
    errand->failure = posix_spawn(&child, errand->argv[0], &errand->files, &errand->attributes,
                                  errand->argv, environment);
    if (errand->failure)
        return 0;
    sigemptyset(&child_ended);
    sigaddset(&child_ended, SIGCHLD);
    while (waitpid(child, &errand->status, WNOHANG) == 0) {
        if (sigtimedwait(&child_ended, NULL, &left) < 0 && errno == EAGAIN) {
            /* Not waited for: it may hang in a file system, where no signal ends it. */
            kill(child, SIGKILL);
            errand->failure = ETIMEDOUT;
            break;
        }
    }
    return 0;
}

/* The name without a sanitizer's interceptor, which would take the clone for a fork. */
int __clone(int (*function)(void *), void *stack, int flags, void *data, ...);

static void run_in_clone(struct errand *errand)
{
    char *stack =
        mmap(NULL, STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    sigset_t all, before;

    if (stack == MAP_FAILED) {
        errand->failure = errno;
        return;
    }
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t between = __clone(run_errand, stack + STACK, CLONE_VM | CLONE_VFORK, errand);
    if (between < 0)
        errand->failure = errno;
    else
        waitpid(between, NULL, __WCLONE);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    munmap(stack, STACK);
}

bool pm_run_reporter(const char *folder)
{
    char program[PATH_MAX + 32];
    struct errand errand = {.argv = {program, (char *)folder}};
    sigset_t none;

    snprintf(program, sizeof program, "%s/popmeter-finish", pm_rank.preload->folder);
    sigemptyset(&none);
    posix_spawnattr_init(&errand.attributes);
    posix_spawnattr_setsigmask(&errand.attributes, &none);
    posix_spawnattr_setflags(&errand.attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&errand.files);
    posix_spawn_file_actions_addopen(&errand.files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    run_in_clone(&errand);
    posix_spawn_file_actions_destroy(&errand.files);
    posix_spawnattr_destroy(&errand.attributes);

    if (errand.failure == ETIMEDOUT)
        pm_warn("no report, because %s did not end within POPMETER_REPORT_SECONDS", program);
    else if (errand.failure)
        pm_warn("no report, because %s does not start: %s", program, strerror(errand.failure));
    else if (WIFSIGNALED(errand.status))
        pm_warn("no report, because %s ended with signal %d", program, WTERMSIG(errand.status));
    return !errand.failure && errand.status == 0; /* with another status it has said why */
}
