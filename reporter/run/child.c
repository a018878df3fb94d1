#include "reporter/run/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "reporter/util/error.h"

static const int PASSED_ON[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                                SIGUSR2, SIGALRM, SIGXCPU, SIGURG};

/* Not posix_spawn, because execvp also runs scripts that lack a "#!" line, as a shell does.
 * Returns -1 with errno set. */
static pid_t start(char **argv, const sigset_t *mask)
{
    int failure[2];

    if (pipe2(failure, O_CLOEXEC) < 0)
        return -1;
    sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
    pid_t child = fork();
    if (child == 0) {
        signal(SIGCHLD, on_child);
        sigprocmask(SIG_SETMASK, mask, NULL);
        execvp(argv[0], argv);
        (void)!write(failure[1], &errno, sizeof errno);
        _exit(127);
    }
    int cause = errno;
    close(failure[1]);
    if (child > 0 && read(failure[0], &cause, sizeof cause) > 0) {
        waitpid(child, NULL, 0);
        child = -1;
    }
    close(failure[0]);
    errno = cause;
    return child;
}

/* The terminal's keys have reached the command too, and a second ^C means more to it. */
static bool is_for_child(const struct signalfd_siginfo *got)
{
    bool key =
        got->ssi_code == SI_KERNEL && (got->ssi_signo == SIGINT || got->ssi_signo == SIGQUIT);
    return got->ssi_signo != SIGCHLD && !key;
}

int pm_child_run(char **argv, struct pm_supervisor *supervisor, bool *started)
{
    sigset_t watched, before;
    struct signalfd_siginfo got;
    int status = 0;

    sigemptyset(&watched);
    sigaddset(&watched, SIGCHLD);
    for (size_t i = 0; i < sizeof PASSED_ON / sizeof *PASSED_ON; i++)
        sigaddset(&watched, PASSED_ON[i]);
    sigprocmask(SIG_BLOCK, &watched, &before);
    struct pollfd sources[] = {{signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK), POLLIN, 0},
                               {supervisor->events, POLLIN, 0}};
    pid_t child = sources[0].fd < 0 ? -1 : start(argv, &before);

    *started = child > 0;
    if (!*started) {
        status = W_EXITCODE(errno == ENOENT ? 127 : 126, 0);
        pm_warn("cannot run %s: %m", argv[0]);
        return status;
    }
    while (waitpid(child, &status, WNOHANG) == 0) {
        poll(sources, 2, -1);
        pm_supervisor_notice(supervisor);
        while (read(sources[0].fd, &got, sizeof got) == sizeof got)
            if (is_for_child(&got))
                kill(child, (int)got.ssi_signo);
    }
    /* What was meant for the command must not cost the report. From now on, signals are ours. */
    while (read(sources[0].fd, &got, sizeof got) == sizeof got)
        continue;
    close(sources[0].fd);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return status;
}

void pm_exit_as(int status)
{
    if (WIFSIGNALED(status)) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        signal(WTERMSIG(status), SIG_DFL);
        raise(WTERMSIG(status));
    }
    exit(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
}
