/* The reporter must not be the program's child, which would raise SIGCHLD and could be reaped by
 * the program's own wait(). So a short-lived clone starts it and leaves it an orphan. The clone
 * sends no signal, and only a wait with __WCLONE sees it. The reporter writes its exit status to a
 * pipe. */
#include "lib/monitor/run/reporter.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/monitor/run/launch.h"
#include "lib/pages/folder.h"

enum { STACK = 256 * 1024 };
/* The reporter's descriptors, in the order in which popmeter-finish expects them. */
enum { CLAIM, OUTPUT, ERRORS, ANSWER, DESCRIPTORS };

void pm_reporter_prepare(struct pm_reporter *r)
{
    const struct pm_preload *preload = pm_rank.preload;
    size_t count = 0, kept = 0;

    snprintf(r->program, sizeof r->program, "%s/popmeter-finish", preload->folder);
    r->timeout_s =
        pm_setting_seconds("POPMETER_REPORT_SECONDS",
                           preload->setting("POPMETER_TRACE")     ? PM_TRACE_REPORT_SECONDS
                           : preload->setting("POPMETER_PROFILE") ? PM_PROFILE_REPORT_SECONDS
                                                                  : PM_REPORT_SECONDS);
    while (environ && environ[count])
        count++;
    /* Strings that have been in the environment are never freed, so the pointers are enough. The
     * loader's variables would give the reporter the job's libraries in place of its own. */
    r->environment = calloc(count + 1, sizeof *r->environment);
    for (size_t i = 0; r->environment && i < count; i++)
        if (strncmp(environ[i], "LD_", 3) != 0)
            r->environment[kept++] = environ[i];
}

struct child {
    char *const *argv, *const *environment;
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    pid_t pid;
    int failure;
};

static int spawn_child(void *data)
{
    struct child *child = data;

    child->failure = posix_spawn(&child->pid, child->argv[0], &child->files, &child->attributes,
                                 child->argv, child->environment);
    return 0;
}

/* glibc's other name for clone, which sanitizers do not intercept and mistake for a fork. */
int __clone(int (*function)(void *), void *stack, int flags, void *data, ...);

/* The clone shares our memory, so no handler of the program's may run in it. */
static void spawn_from_clone(struct child *child)
{
    char *stack =
        mmap(NULL, STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    sigset_t all, before;

    if (stack == MAP_FAILED) {
        child->failure = errno;
        return;
    }
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t parent = __clone(spawn_child, stack + STACK, CLONE_VM | CLONE_VFORK, child);
    if (parent < 0)
        child->failure = errno;
    else
        waitpid(parent, NULL, __WCLONE);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    munmap(stack, STACK);
}

/* Gives the child `fds`, with /dev/null for -1. Returns its pid, or -1 with errno set. */
static pid_t start(struct pm_reporter *r, const char *option, const char *path,
                   const int fds[DESCRIPTORS])
{
    struct child child = {.argv = (char *[]){r->program, (char *)option, (char *)path, NULL},
                          .environment = r->environment};
    int copies[DESCRIPTORS];
    sigset_t none, all;

    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(&child.attributes);
    posix_spawnattr_setsigmask(&child.attributes, &none);
    posix_spawnattr_setsigdefault(&child.attributes, &all);
    /* A launcher ends a rank by signalling its process group. */
    posix_spawnattr_setflags(&child.attributes,
                             POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSID);
    posix_spawn_file_actions_init(&child.files);
    for (int i = 0; i < DESCRIPTORS; i++) {
        /* If the program has closed its standard streams, an earlier dup2 could overwrite this. */
        bool in_the_way = fds[i] >= 0 && fds[i] < i;
        copies[i] = in_the_way ? fcntl(fds[i], F_DUPFD_CLOEXEC, DESCRIPTORS) : -1;
        int fd = in_the_way ? copies[i] : fds[i];
        if (fd < 0)
            posix_spawn_file_actions_addopen(&child.files, i, "/dev/null", O_RDWR, 0);
        else
            posix_spawn_file_actions_adddup2(&child.files, fd, i);
    }
    spawn_from_clone(&child);
    posix_spawn_file_actions_destroy(&child.files);
    posix_spawnattr_destroy(&child.attributes);
    for (int i = 0; i < DESCRIPTORS; i++)
        if (copies[i] >= 0)
            close(copies[i]);
    errno = child.failure;
    return child.failure ? -1 : child.pid;
}

bool pm_reporter_watch(struct pm_reporter *r, const char *path)
{
    return start(r, "--watch", path, (int[]){-1, -1, -1, -1}) > 0;
}

enum outcome { SUCCEEDED, FAILED, CRASHED, TIMED_OUT, NOT_STARTED };

static enum outcome await_answer(const struct pm_reporter *r, int answer)
{
    int64_t deadline = pm_clock_ns(CLOCK_MONOTONIC) + (int64_t)(r->timeout_s * 1e9);
    char status;

    while (pm_clock_ns(CLOCK_MONOTONIC) < deadline)
        if (poll(&(struct pollfd){answer, POLLIN, 0}, 1, 100) > 0)
            return read(answer, &status, 1) != 1 ? CRASHED : status ? FAILED : SUCCEEDED;
    return TIMED_OUT;
}

static enum outcome run(struct pm_reporter *r, const char *option, const char *path, int claim,
                        int errors)
{
    int answer[2], output = fcntl(STDOUT_FILENO, F_GETFD) == 0 ? STDOUT_FILENO : -1;

    if (pipe2(answer, O_CLOEXEC) < 0)
        return NOT_STARTED;
    pid_t child = start(r, option, path, (int[]){claim, output, errors, answer[1]});
    int cause = errno;
    close(answer[1]);
    enum outcome outcome = child < 0 ? NOT_STARTED : await_answer(r, answer[0]);
    if (outcome == TIMED_OUT)
        kill(child, SIGKILL);
    close(answer[0]);
    errno = cause;
    return outcome;
}

bool pm_reporter_run(struct pm_reporter *r, int claim, const char *path, bool backup)
{
    int errors = pm_rank.preload->job_stderr();
    enum outcome outcome =
        run(r, errors < 0 ? "--rank-without-stderr" : "--rank", path, claim, errors);

    if (outcome == TIMED_OUT)
        pm_warn("no report, because %s did not end within POPMETER_REPORT_SECONDS", r->program);
    else if (outcome == CRASHED)
        pm_warn("no report, because a signal or a missing library ended %s", r->program);
    else if (outcome == NOT_STARTED && !(backup && errno == EMFILE))
        pm_warn("no report, because %s does not start: %m", r->program);
    return outcome == SUCCEEDED; /* after FAILED it has said why */
}

void pm_reporter_decline(struct pm_reporter *r)
{
    run(r, "--decline", NULL, -1, -1);
}
