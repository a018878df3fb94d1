/* popmeter-collect ACTION CONFIG UID GID RECORDS STEP [--ended=TASK:AGO]...
 * The Slurm plugin runs it as root. Root only starts the processes that do the work (see
 * handover.h), and limits their time.
 *
 *   step    a step has ended: spool its reports, and post them if that is quick
 *   job     the job has ended: spool what is left, and post the spool in the background
 *   watch   detach, and post snapshots until the standard input is closed
 *   clean   empty the user's folder
 */
#include <dirent.h>
#include <libgen.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "reporter/send/handover.h"
#include "reporter/util/install.h"

enum { HANDOVER_SECONDS = 10 };

static void close_inherited(void)
{
    DIR *descriptors = opendir("/proc/self/fd");

    for (const struct dirent *entry; descriptors && (entry = readdir(descriptors));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > STDERR_FILENO && fd != dirfd(descriptors))
            close(fd);
    }
    if (descriptors)
        closedir(descriptors);
}

static _Noreturn void leave(int status, const struct pm_error *error)
{
    if (status < 0)
        pm_warn("%s", error->text);
    _exit(status < 0);
}

static _Noreturn void be_user(const struct pm_handover *handover, int peer)
{
    struct pm_error error;

    setpgid(0, 0);
    close(handover->records);
    int status = pm_account_become(&handover->user, &error);
    leave(status < 0 ? status : pm_handover_offer(handover, peer, &error), &error);
}

static _Noreturn void be_sender(const struct pm_handover *handover, int peer)
{
    struct pm_account sender;
    struct pm_spool spool;
    struct pm_error error;

    alarm(HANDOVER_SECONDS);
    if (pm_account_of_sender(handover->config, &sender, &error) < 0 ||
        pm_spool_open(&spool, handover->config, &sender, &error) < 0 ||
        pm_account_become(&sender, &error) < 0)
        leave(-1, &error);
    leave(pm_handover_accept(handover, &spool, peer, &error), &error);
}

static int hand_over(const struct pm_handover *handover, struct pm_error *error)
{
    int ends[2], ending = 0;

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return pm_fail(error, "cannot hand reports over: %m");
    flock(handover->records, LOCK_EX); /* steps that end together take turns */
    pid_t user = fork();
    if (user == 0) {
        close(ends[1]);
        be_user(handover, ends[0]);
    }
    close(ends[0]);
    pid_t sender = user < 0 ? -1 : fork();
    if (sender == 0)
        be_sender(handover, ends[1]);
    int status = sender < 0 ? pm_fail(error, "cannot hand reports over: %m") : 0;
    close(ends[1]);
    if (sender > 0)
        waitpid(sender, &ending, 0);
    /* The user can stop a process of their own, so it is never waited for while it lives. */
    if (user > 0) {
        kill(-user, SIGKILL);
        kill(user, SIGKILL);
        waitpid(user, NULL, 0);
    }
    flock(handover->records, LOCK_UN);
    if (WIFSIGNALED(ending))
        return pm_fail(error, "not all reports in %s were spooled: %s", handover->folder,
                       WTERMSIG(ending) == SIGALRM ? "it took too long"
                                                   : strsignal(WTERMSIG(ending)));
    return status;
}

static int hand_over_and_post(const struct pm_handover *handover, const char *haste,
                              struct pm_error *error)
{
    char program[PATH_MAX];

    if (handover->records >= 0 && hand_over(handover, error) < 0)
        pm_warn("%s", error->text);
    if (!pm_has_queued_reports(handover->config))
        return 0;
    if (pm_install_path("popmeter-send", program, error) < 0)
        return -1;
    pid_t child = fork();
    if (child == 0) {
        execl(program, "popmeter send", haste, "--config", handover->config->path, NULL);
        leave(pm_fail(error, "cannot run %s: %m", program), error);
    }
    if (child < 0 || waitpid(child, NULL, 0) < 0)
        return pm_fail(error, "cannot run %s: %m", program);
    return 0;
}

/* Each step has a watcher, and the one that holds the lock takes the snapshots of the whole job. */
static int watch(struct pm_handover *handover, struct pm_error *error)
{
    int interval_ms = (int)fmin(1e3 * fmax(handover->config->slurm.snapshot_seconds, 0.2), INT_MAX);
    struct pollfd lifeline = {dup(STDIN_FILENO), POLLIN, 0};
    int turn = openat(handover->records, PM_JOB_RECORD, O_RDONLY | O_CLOEXEC);

    if (lifeline.fd < 0 || turn < 0 || fcntl(lifeline.fd, F_SETFD, FD_CLOEXEC) < 0 ||
        pm_detach(error) < 0)
        return pm_fail(error, "cannot start snapshots: %m");
    handover->snapshot = true;
    while (poll(&lifeline, 1, interval_ms) == 0)
        if (flock(turn, LOCK_EX | LOCK_NB) == 0)
            hand_over_and_post(handover, "--background", error);
    return 0;
}

static int act(const char *action, struct pm_handover *handover, struct pm_error *error)
{
    if (strcmp(action, "step") == 0)
        return hand_over_and_post(handover, "--quick", error);
    if (strcmp(action, "job") == 0)
        return hand_over_and_post(handover, "--background", error);
    if (strcmp(action, "watch") == 0)
        return watch(handover, error);
    if (strcmp(action, "clean") != 0)
        return pm_fail(error, "there is no action \"%s\"", action);
    if (pm_account_become(&handover->user, error) < 0)
        return -1;
    alarm(HANDOVER_SECONDS);
    pm_handover_clean(handover);
    return 0;
}

static bool read_job(struct pm_handover *handover)
{
    struct stat folder;

    if (fstat(handover->records, &folder) < 0 || folder.st_uid != geteuid() ||
        pm_record_read(handover->records, PM_JOB_RECORD, &handover->job) < 0)
        return false;
    const char *name = pm_record_text(&handover->job, "SLURM_JOB_USER");
    snprintf(handover->user.name, sizeof handover->user.name, "%s", name ? name : "");
    return name;
}

int main(int argc, char **argv)
{
    struct pm_handover handover = {0};
    struct pm_error error;
    char records[PATH_MAX];

    if (argc < 7)
        leave(pm_fail(&error, "popmeter-collect is for the Slurm plugin to run"), &error);
    close_inherited();
    umask(022);
    if (chdir("/") < 0)
        leave(pm_fail(&error, "cannot enter /: %m"), &error);
    if (!(handover.config = pm_config_read(*argv[2] ? argv[2] : NULL, &error)))
        leave(-1, &error);
    handover.user.uid = strtoul(argv[3], NULL, 10);
    handover.user.gid = strtoul(argv[4], NULL, 10);
    handover.step = argv[6];
    handover.ended = argv + 7;
    snprintf(records, sizeof records, "%s", argv[5]);
    snprintf(handover.folder, sizeof handover.folder, "%s/" PM_HANDOVER, dirname(records));

    /* Without the job's record nothing can be vouched for, but the spool can still be posted. */
    handover.records = open(argv[5], O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (handover.records >= 0 && !read_job(&handover)) {
        close(handover.records);
        handover.records = -1;
    }
    leave(act(argv[1], &handover, &error), &error);
}
