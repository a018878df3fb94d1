/* popmeter-collect ACTION CONFIG UID GID RECORDS STEP [--ended=TASK:AGO]...
 * The Slurm plugin runs it as root. Root only starts the processes that do the work (see
 * handover.h), and limits their time.
 *
 *   step      a step has ended: report its dead runs, spool all reports, and start a sender
 *   job       the same for what is left when the job has ended, with this node's record of it
 *   tell      send that record to the gatherer whose address is on the standard input
 *   ask       complete it from the controller; the standard input may be a gatherer's control
 *   watch     detach, and until the standard input is closed do the same with snapshots, and with
 *             runs that end in containers
 *   gather    start the batch step's gatherer, with the standard input as its control socket
 *   gpus      detach, and sample the job's GPUs while it has steps here
 *   describe  see to it that the job has a record
 *   clean     empty the user's folder
 *
 * It first leaves the step's cgroup. If it cannot, it starts nothing that would outlive it.
 */
#include <libgen.h>
#include <math.h>
#include <poll.h>
#include <pwd.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "reporter/base/child.h"
#include "reporter/base/seconds.h"
#include "reporter/delivery/gather/control.h"
#include "reporter/delivery/spool/spool.h"
#include "spank/cgroup.h"
#include "spank/gpu_sampler.h"
#include "spank/node_record.h"

/* Longer than the PM_ORPHAN_SECONDS for which a killed run waits for its other nodes. */
enum { HANDOVER_SECONDS = 11 };

static struct {
    const char *records, *uid;
    char job[16];
} arguments;
static bool may_detach;

static _Noreturn void exit_with(int status, const struct pm_error *error)
{
    if (status < 0)
        pm_warn("%s", error->text);
    _exit(status < 0);
}

/* Why a process was killed. Those with a time limit set an alarm for themselves. */
static const char *cause_of_death(int status)
{
    return WTERMSIG(status) == SIGALRM ? "it took too long" : strsignal(WTERMSIG(status));
}

static int run_program(const char *name, const char *const argv[], struct pm_error *error)
{
    int ending = pm_spawn_and_wait(name, argv, error);

    if (ending >= 0 && WIFSIGNALED(ending))
        return pm_fail(error, "%s: %s", name, cause_of_death(ending));
    return ending < 0 ? -1 : 0;
}

static int join_mounts_of_tasks(struct pm_error *error)
{
    struct stat theirs, ours;
    int namespace, status = 0;

    pm_control_receive(PM_NAMESPACE_FD, MSG_PEEK, &namespace);
    close(PM_NAMESPACE_FD);
    if (namespace < 0)
        return 0;
    if (fstat(namespace, &theirs) == 0 && stat("/proc/self/ns/mnt", &ours) == 0 &&
        theirs.st_ino != ours.st_ino && setns(namespace, CLONE_NEWNS) < 0)
        status = pm_fail(error, "cannot see the job's own /dev/shm: %m");
    close(namespace);
    return status;
}

static _Noreturn void run_user_side(const struct pm_handover *handover, int peer)
{
    struct pm_error error;

    setpgid(0, 0);
    close(handover->records);
    if (join_mounts_of_tasks(&error) < 0)
        pm_warn("%s", error.text);
    int status = pm_account_become(&handover->user, &error);
    exit_with(status < 0 ? status : pm_handover_offer(handover, peer, &error), &error);
}

static _Noreturn void run_sender_side(const struct pm_handover *handover, int peer, bool to_reserve)
{
    struct pm_account sender;
    struct pm_spool spool;
    struct pm_error error;

    alarm(HANDOVER_SECONDS);
    close(PM_NAMESPACE_FD);
    if (!pm_config_posts(handover->config)) /* only the user's side has work: wait for its end */
        _exit(read(peer, &(char){0}, 1) < 0);
    if (pm_account_of_sender(handover->config, &sender, &error) < 0 ||
        (to_reserve ? pm_reserve_open : pm_spool_open)(&spool, handover->config, &sender, &error) <
            0 ||
        pm_account_become(&sender, &error) < 0)
        exit_with(-1, &error);
    exit_with(pm_handover_accept(handover, &spool, peer, &error), &error);
}

static int hand_over(const struct pm_handover *handover, bool to_reserve, struct pm_error *error)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return pm_fail(error, "cannot hand reports over: %m");
    pid_t user = fork();
    if (user == 0) {
        close(ends[1]);
        run_user_side(handover, ends[0]);
    }
    close(ends[0]);
    pid_t sender = user < 0 ? -1 : fork();
    if (sender == 0)
        run_sender_side(handover, ends[1], to_reserve);
    int status = sender < 0 ? pm_fail(error, "cannot hand reports over: %m") : 0;
    close(ends[1]);
    int ending = sender > 0 ? pm_wait(sender) : 0;
    /* Kill before waiting: the user could have stopped this process, and so hold root for ever. */
    if (user > 0) {
        kill(-user, SIGKILL);
        kill(user, SIGKILL);
        pm_wait(user);
    }
    /* If the spool failed, the reports are still in the user's folder. Try the reserve. */
    if (!to_reserve && WIFEXITED(ending) && WEXITSTATUS(ending) != 0)
        return hand_over(handover, true, error);
    if (WIFSIGNALED(ending))
        return pm_fail(error, "not all reports in %s were spooled: %s", handover->folder,
                       cause_of_death(ending));
    return status;
}

static int read_job(struct pm_handover *handover, struct pm_error *error)
{
    char record[PATH_MAX];

    snprintf(record, sizeof record, "%s/" PM_JOB_RECORD, arguments.records);
    const char *argv[] = {"popmeter-describe", arguments.job, arguments.uid, record, NULL};
    if (access(record, F_OK) < 0 && run_program(argv[0], argv, error) < 0)
        pm_warn("%s", error->text);
    const char *name = pm_record_read(handover->records, PM_JOB_RECORD, &handover->job) == 0
                           ? pm_record_text(&handover->job, "SLURM_JOB_USER")
                           : NULL;
    if (!name)
        return pm_fail(error, "nothing vouches for the reports, since %s is missing", record);
    snprintf(handover->user.name, sizeof handover->user.name, "%s", name);
    return 0;
}

static int with_job_record(bool collect, struct pm_handover *handover, struct pm_error *error)
{
    flock(handover->records, LOCK_EX); /* steps that end together take turns */
    int status = read_job(handover, error);
    if (status == 0 && collect)
        status = hand_over(handover, false, error);
    flock(handover->records, LOCK_UN);
    return status;
}

static bool has_node_record(const struct pm_handover *handover)
{
    return pm_config_posts_jobs(handover->config) &&
           (faccessat(handover->records, PM_USAGE_FILE, F_OK, 0) == 0 ||
            faccessat(handover->records, PM_SLURM_FILE, F_OK, 0) == 0);
}

static int hand_over_and_post(struct pm_handover *handover, bool job_has_ended,
                              struct pm_error *error)
{
    const struct pm_config *config = handover->config;
    const char *argv[] = {"popmeter send", "--background", "--config", config->path, NULL};

    if (handover->records >= 0 && pm_has_entries(handover->folder, "") &&
        with_job_record(true, handover, error) < 0)
        pm_warn("%s", error->text);
    bool had_reports = pm_has_queued_reports(config);
    if (job_has_ended && has_node_record(handover) &&
        pm_node_record_spool(handover, arguments.job, error) < 0)
        pm_warn("%s", error->text);
    if (!may_detach || !pm_config_posts(config) || !pm_has_queued_reports(config))
        return 0;
    /* Waiting for the sender to start gets its mistakes into slurmd's log, but takes longer than
     * all the rest. For a record alone, which every job has, the node is not held for that. */
    if (job_has_ended && !had_reports && pm_detach(error) < 0)
        return -1;
    return run_program("popmeter-send", argv, error);
}

/* Takes snapshots, and reports the runs that end in containers, until stdin is closed. Any step may
 * start such a process, but only the one that gets the lock does the work, for the whole job. */
static int watch(struct pm_handover *handover, struct pm_error *error)
{
    const struct pm_config *config = handover->config;
    double interval =
        pm_config_takes_snapshots(config) ? fmax(config->slurm.snapshot_seconds, 0.2) : INFINITY;
    double snapshot_due = pm_monotonic_seconds() + interval, due;
    struct pollfd keepalive = {fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), POLLIN, 0};
    int lock = openat(handover->records, PM_PRESENCE, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

    if (keepalive.fd < 0 || lock < 0 || pm_detach(error) < 0)
        return pm_fail(error, "cannot watch the job's runs: %m");
    do {
        handover->snapshot = pm_monotonic_seconds() >= snapshot_due;
        if ((handover->snapshot || pm_has_uncollected_run(handover->folder, PM_NAMESPACE_FD)) &&
            flock(lock, LOCK_EX | LOCK_NB) == 0)
            hand_over_and_post(handover, false, error);
        if (handover->snapshot)
            snapshot_due = pm_monotonic_seconds() + interval;
        due = fmin(snapshot_due, pm_monotonic_seconds() + PM_UNCOLLECTED_LOOK_S);
    } while (poll(&keepalive, 1, pm_milliseconds_until(due)) == 0);
    return 0;
}

/* Starts the gatherer as nobody. It faces the network, so it gets neither the user's rights nor the
 * sender's. And it runs outside the job, where the user must not get a process to compute in. */
static int gather(const struct pm_handover *handover, struct pm_error *error)
{
    const struct passwd *nobody = getpwnam("nobody");
    int presence = openat(handover->records, PM_PRESENCE, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

    if (!nobody)
        return pm_fail(error, "there is no user \"nobody\" to gather the nodes' summaries");
    if (presence < 0 || dup2(presence, PM_CONTROL_STEPS_FD) < 0)
        return pm_fail(error, "cannot open %s/" PM_PRESENCE ": %m", arguments.records);
    if (handover->config->path)
        setenv("POPMETER_CONFIG", handover->config->path, 1);
    if (pm_account_become(&(struct pm_account){nobody->pw_uid, nobody->pw_gid, ""}, error) < 0)
        return -1;
    return run_program("popmeter-gather", (const char *[]){"popmeter-gather", "batch", NULL},
                       error);
}

static int clean(const struct pm_handover *handover, struct pm_error *error)
{
    if (pm_account_become(&handover->user, error) < 0)
        return -1;
    alarm(HANDOVER_SECONDS);
    pm_handover_clean(handover);
    return 0;
}

static int act(const char *action, struct pm_handover *handover, struct pm_error *error)
{
    if (strcmp(action, "describe") == 0)
        return with_job_record(false, handover, error);
    if (strcmp(action, "clean") == 0)
        return clean(handover, error);
    if (strcmp(action, "ask") == 0)
        return pm_node_record_ask(handover, arguments.job, STDIN_FILENO, error);
    if (strcmp(action, "tell") == 0)
        return pm_node_record_tell(handover, arguments.job, STDIN_FILENO, error);
    may_detach = pm_leave_job_cgroups(error) == 0;
    if (strcmp(action, "watch") == 0)
        return may_detach ? watch(handover, error) : -1;
    if (strcmp(action, "gather") == 0)
        return may_detach ? gather(handover, error) : -1;
    if (strcmp(action, "gpus") == 0)
        return may_detach && with_job_record(false, handover, error) == 0
                   ? pm_gpu_sampler_run(handover, error)
                   : -1;
    if (strcmp(action, "step") != 0 && strcmp(action, "job") != 0)
        return pm_fail(error, "there is no action \"%s\"", action);
    if (!may_detach)
        pm_warn("%s; posting is left to the epilog or popmeter-send.timer", error->text);
    return hand_over_and_post(handover, strcmp(action, "job") == 0, error);
}

/* Returns -1 unless the folder is root's. No report is accepted then, but the spool is posted. */
static int open_records(const char *path)
{
    struct stat folder;
    int records = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (records >= 0 && (fstat(records, &folder) < 0 || folder.st_uid != geteuid())) {
        close(records);
        return -1;
    }
    return records;
}

int main(int argc, char **argv)
{
    struct pm_handover handover = {0};
    struct pm_error error;
    char records[PATH_MAX];

    if (argc < 7)
        exit_with(pm_fail(&error, "popmeter-collect is for the Slurm plugin to run"), &error);
    pm_close_from(PM_NAMESPACE_FD + 1);
    if (fcntl(PM_NAMESPACE_FD, F_SETFD, FD_CLOEXEC) < 0) /* an older plugin gives none */
        dup3(STDIN_FILENO, PM_NAMESPACE_FD, O_CLOEXEC);
    umask(022);
    if (chdir("/") < 0)
        exit_with(pm_fail(&error, "cannot enter /: %m"), &error);
    if (!(handover.config = pm_config_read(*argv[2] ? argv[2] : NULL, &error)))
        exit_with(-1, &error);
    handover.user.uid = strtoul(argv[3], NULL, 10);
    handover.user.gid = strtoul(argv[4], NULL, 10);
    handover.step = argv[6];
    handover.ended = argv + 7;
    arguments.uid = argv[3];
    arguments.records = argv[5];
    snprintf(records, sizeof records, "%s", argv[5]);
    char *folder = dirname(records);
    snprintf(handover.folder, sizeof handover.folder, "%s/" PM_HANDOVER, folder);
    snprintf(arguments.job, sizeof arguments.job, "%lu", strtoul(basename(folder), NULL, 10));
    handover.records = open_records(argv[5]);
    exit_with(act(argv[1], &handover, &error), &error);
}
