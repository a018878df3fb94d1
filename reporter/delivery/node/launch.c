#include "reporter/delivery/node/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/model/choice.h"
#include "reporter/base/child.h"
#include "reporter/base/install.h"

/* Sets a variable to `second`, after `first` and a separator if there is a `first`. */
static void set_joined(const char *name, const char *first, char separator, const char *second)
{
    char *value;

    if (!first || !*first) {
        setenv(name, second, 1);
    } else if (asprintf(&value, "%s%c%s", first, separator, second) >= 0) {
        setenv(name, value, 1);
        free(value);
    }
}

int pm_environment_preload(struct pm_error *error)
{
    const char *others = getenv("LD_PRELOAD");
    char path[PATH_MAX];

    if (others && strstr(others, PM_PRELOAD_FILE))
        return 0;
    if (pm_install_path("../" PM_PRELOAD_FILE, path, error) < 0)
        return -1;
    if (strpbrk(path, " :"))
        return pm_fail(error, "LD_PRELOAD cannot hold a path with a space or a colon: %s", path);
    set_joined("LD_PRELOAD", others, ':', path);
    return 0;
}

void pm_environment_path(const char *name, const char *path)
{
    char here[PATH_MAX];

    path = path ? path : getenv(name);
    if (path && *path)
        set_joined(name, *path == '/' ? NULL : getcwd(here, sizeof here), '/', path);
}

/* mpirun refuses the public mca_base_env_list together with the user's -x. The internal list, which
 * it otherwise fills from tuning files, works with either. */
void pm_environment_forward(void)
{
    static const char LIST[] = "OMPI_MCA_mca_base_env_list_internal";
    char *names = NULL;
    size_t size;
    FILE *out = open_memstream(&names, &size);

    if (!out)
        return;
    fputs("LD_PRELOAD", out);
    for (char **entry = environ; *entry; entry++)
        if (strncmp(*entry, "POPMETER", 8) == 0)
            fprintf(out, ";%.*s", (int)strcspn(*entry, "="), *entry);
    fclose(out);
    if (getenv("LD_PRELOAD"))
        set_joined(LIST, getenv(LIST), ';', names);
    free(names);
}

void pm_environment_site_settings(const struct pm_config *config)
{
    char seconds[32];

    if (!config)
        return;
    if (config->monitor.exclude)
        setenv("POPMETER_EXCLUDE", config->monitor.exclude, 0);
    if (config->monitor.page_dir)
        setenv("POPMETER_PAGE_DIR", config->monitor.page_dir, 0);
    if (!config->monitor.follow_containers)
        setenv("POPMETER_FOLLOW_CONTAINERS", "off", 0);
    snprintf(seconds, sizeof seconds, "%g", config->monitor.deadline_seconds);
    if (config->monitor.deadline_seconds > 0)
        setenv("POPMETER_DEADLINE", seconds, 0);
}

static const int PASSED_ON[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                                SIGUSR2, SIGALRM, SIGXCPU, SIGURG};

/* Not pm_spawn, because execvp also runs scripts that lack a "#!" line, as a shell does.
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
        pm_wait(child);
        child = -1;
    }
    close(failure[0]);
    errno = cause;
    return child;
}

/* Whether to pass a signal on. One from the terminal's keys has reached the command already, and
 * mpiexec takes a second ^C as an order to abort at once. */
static bool is_for_child(const struct signalfd_siginfo *got)
{
    bool key =
        got->ssi_code == SI_KERNEL && (got->ssi_signo == SIGINT || got->ssi_signo == SIGQUIT);
    return got->ssi_signo != SIGCHLD && !key;
}

int pm_launch(char **argv, bool *started)
{
    sigset_t watched, before;
    struct signalfd_siginfo got;
    int status = 0;

    sigemptyset(&watched);
    sigaddset(&watched, SIGCHLD);
    for (size_t i = 0; i < sizeof PASSED_ON / sizeof *PASSED_ON; i++)
        sigaddset(&watched, PASSED_ON[i]);
    sigprocmask(SIG_BLOCK, &watched, &before);
    struct pollfd signals = {signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK), POLLIN, 0};
    pid_t child = signals.fd < 0 ? -1 : start(argv, &before);

    *started = child > 0;
    if (!*started) {
        status = W_EXITCODE(errno == ENOENT ? 127 : 126, 0);
        pm_warn("cannot run %s: %m", argv[0]);
        return status;
    }
    while (waitpid(child, &status, WNOHANG) == 0) {
        poll(&signals, 1, -1);
        while (read(signals.fd, &got, sizeof got) == sizeof got)
            if (is_for_child(&got))
                kill(child, (int)got.ssi_signo);
    }
    /* Drop the signals that were meant for the command, so that they do not end the reporting. */
    while (read(signals.fd, &got, sizeof got) == sizeof got)
        continue;
    close(signals.fd);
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
