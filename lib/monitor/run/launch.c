#include "lib/monitor/run/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/model/hash.h"
#include "lib/model/launcher.h"
#include "lib/model/script.h"

static uint64_t hash_variable(uint64_t hash, const char *name)
{
    const char *value = getenv(name);
    return pm_hash_text(hash, value ? value : "", SIZE_MAX);
}

/* The process that has made the socket of the PMI protocol, or -1. */
static pid_t pmi_server(void)
{
    const char *fd = getenv("PMI_FD");
    struct ucred peer;

    return fd && getsockopt((int)strtol(fd, NULL, 10), SOL_SOCKET, SO_PEERCRED, &peer,
                            &(socklen_t){sizeof peer}) == 0
               ? peer.pid
               : -1;
}

/* What has started this node's ranks, whatever scripts lie between. */
static uint64_t identify_starter(void)
{
    pid_t server = pmi_server();

    if (server < 0 && getenv("PMI_PORT"))
        return hash_variable(0, "PMI_PORT");
    return pm_hash_number(0, server < 0 ? getppid() : server);
}

/* MPICH's launcher has no name for a run, but its address is as good, and its proxy on each node
 * is told that on the command line. Returns 0 if it is not there. */
static uint64_t hydra_address(void)
{
    char path[32], words[4096] = "";
    uint64_t hash = 0;

    snprintf(path, sizeof path, "/proc/%d/cmdline", pmi_server());
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? -1 : read(fd, words, sizeof words - 2);
    if (fd >= 0)
        close(fd);
    if (length <= 0 || !memmem(words, length, "--control-port", sizeof "--control-port"))
        return 0;
    for (const char *word = words; word < words + length; word += strlen(word) + 1)
        if (strcmp(word, "--control-port") == 0 || strcmp(word, "--pgid") == 0)
            hash = pm_hash_text(hash, word + strlen(word) + 1, SIZE_MAX);
    return hash;
}

/* Alike on all nodes. 0 if the launcher gives no name. */
static uint64_t name_of_launch(const struct pm_launcher *launcher)
{
    uint64_t hash = 0;

    for (int i = 0; i < PM_LAUNCHER_NAMES; i++)
        if (pm_launcher_sets_name(launcher->names[i]))
            hash = hash_variable(hash, launcher->names[i]);
    /* Without a PMI, all that names a step is its number within the job. */
    if (strcmp(launcher->label, "srun") == 0 && !getenv("PMIX_NAMESPACE") && !getenv("PMI_JOBID"))
        hash = hash_variable(hash, "SLURM_JOB_ID");
    return hash ? hash : hydra_address();
}

static void identify_launch(struct pm_run_info *run)
{
    const struct pm_launcher *launcher = pm_launcher();

    snprintf(run->launcher, sizeof run->launcher, "%s", launcher->label);
    run->launcher_tasks = pm_launcher_size(launcher);
    run->launcher_rank = pm_launcher_rank(launcher);
    run->local_tasks = pm_launcher_local_size(launcher);
    run->launch = name_of_launch(launcher);
    run->starter = run->launch ? 0 : identify_starter();
}

void pm_setting_path(const char *name, char *path, size_t size)
{
    const char *value = pm_rank.preload->setting(name), *start = pm_rank.preload->start_dir;

    *path = 0;
    if (!value)
        return;
    bool relative = *value != '/' && *start;
    if (snprintf(path, size, "%s%s%s", relative ? start : "", relative ? "/" : "", value) >=
        (int)size) {
        *path = 0;
        pm_warn_for_job("%s is longer than %zu bytes, and is ignored", name, size - 1);
    }
}

double pm_setting_seconds(const char *name, double fallback)
{
    const char *value = pm_rank.preload->setting(name);
    locale_t plain = value ? newlocale(LC_ALL_MASK, "C", NULL) : NULL;
    char *end;

    if (!plain)
        return fallback;
    double seconds = strtod_l(value, &end, plain);
    freelocale(plain);
    if (end != value && !end[strspn(end, " s\r\n")] && seconds >= 0 && seconds < 1e9)
        return seconds;
    pm_warn_for_job("%s is \"%.40s\", not a number of seconds; using %.0f", name, value, fallback);
    return fallback;
}

#define COPY_VARIABLE(member, name)                                                                \
    snprintf(run->member, sizeof run->member, "%s", getenv(name) ? getenv(name) : "")

static void copy_setting(char *to, size_t size, const char *name)
{
    const char *value = pm_rank.preload->setting(name);

    snprintf(to, size, "%s", value ? value : "");
}

static void name_program(char *name, size_t size)
{
    char path[PATH_MAX], words[PATH_MAX];
    const char *program =
        realpath("/proc/self/exe", path) ? basename(path) : program_invocation_short_name;
    int fd = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? 0 : read(fd, words, sizeof words);
    const char *script = length > 0 ? pm_script_name(program, words, (size_t)length) : NULL;

    if (fd >= 0)
        close(fd);
    snprintf(name, size, "%s", script ? script : program);
}

void pm_describe_launch(struct pm_run_info *run)
{
    identify_launch(run);
    pm_rank.is_first = run->launcher_rank == 0;
    copy_setting(run->supervisor, sizeof run->supervisor, PM_SUPERVISOR);
    if (pm_supervisor_is(run->supervisor, PM_SUPERVISOR_STEP) && strcmp(run->launcher, "srun") != 0)
        *run->supervisor = 0;
    if (run->starter)
        run->launch = pm_hash_text(hash_variable(0, "SLURM_JOB_ID"), run->supervisor, SIZE_MAX);
    run->launch = hash_variable(run->launch, "SLURM_RESTART_COUNT");
    copy_setting(run->box, sizeof run->box, "POPMETER_BOX");
    copy_setting(run->min_seconds, sizeof run->min_seconds, "POPMETER_MIN_SECONDS");
    pm_setting_path("POPMETER_OUTPUT", run->output, sizeof run->output);
    pm_setting_path("POPMETER_HANDOVER", run->handover, sizeof run->handover);
    pm_setting_path("POPMETER_JOB_DIR", run->job_dir, sizeof run->job_dir);
    pm_setting_path("POPMETER_TRACE", run->trace, sizeof run->trace);
    if (!*run->job_dir) /* an older plugin sets only POPMETER_HANDOVER */
        memcpy(run->job_dir, run->handover, sizeof run->job_dir);

    name_program(run->executable, sizeof run->executable);
    COPY_VARIABLE(cluster, "SLURM_CLUSTER_NAME");
    COPY_VARIABLE(job, "SLURM_JOB_ID");
    COPY_VARIABLE(step, "SLURM_STEP_ID");
    COPY_VARIABLE(restart, "SLURM_RESTART_COUNT");
    COPY_VARIABLE(job_name, "SLURM_JOB_NAME");
    COPY_VARIABLE(account, "SLURM_JOB_ACCOUNT");
    COPY_VARIABLE(partition, "SLURM_JOB_PARTITION");
    if (*run->job && !*run->step)
        snprintf(run->step, sizeof run->step, "batch");
}

/* Past this many launches, the one that has gone longest without a run is forgotten. */
enum { LAUNCHES = 1024, LOCK_ATTEMPTS = 2000, LOCK_PAUSE_NS = 500000 };

struct entry {
    uint64_t launch, token;
    uint32_t earlier, serial; /* the higher the serial, the later the run */
};

/* The holder may be a rank that has been stopped, so the wait is bounded. */
static void lock(int fd)
{
    for (int i = 0; i < LOCK_ATTEMPTS && flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK;
         i++)
        nanosleep(&(struct timespec){.tv_nsec = LOCK_PAUSE_NS}, NULL);
}

static uint64_t count_in(int fd, struct entry *table, uint64_t launch, uint64_t token)
{
    struct entry *own = NULL, *oldest = table;
    uint32_t latest = 0;

    lock(fd);
    if (pread(fd, table, LAUNCHES * sizeof *table, 0) < 0)
        return 0;
    for (struct entry *entry = table; entry < table + LAUNCHES; entry++) {
        own = entry->launch == launch ? entry : own;
        oldest = entry->serial < oldest->serial ? entry : oldest;
        latest = entry->serial > latest ? entry->serial : latest;
    }
    if (own && own->token == token)
        return own->earlier;
    struct entry run = {launch, token, own ? own->earlier + 1 : 0, latest + 1};
    off_t offset = ((own ? own : oldest) - table) * (off_t)sizeof run;
    return pwrite(fd, &run, sizeof run, offset) == sizeof run ? run.earlier : 0;
}

/* The file is smaller than the rank's page, so it cannot exceed `ulimit -f`. */
uint64_t pm_count_earlier_runs(const char *job_dir, const char *host, uint64_t launch,
                               uint64_t token)
{
    struct entry *table = calloc(LAUNCHES, sizeof *table);
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/.launches-%016lx", job_dir, pm_hash_text(0, host, SIZE_MAX));
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
    uint64_t earlier = table && fd >= 0 ? count_in(fd, table, launch, token) : 0;
    if (fd >= 0)
        close(fd);
    free(table);
    return earlier;
}
