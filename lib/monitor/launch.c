#include "lib/monitor/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/model/hash.h"

static int number(const char *name)
{
    const char *value = getenv(name);
    return value ? (int)strtol(value, NULL, 10) : 0;
}

static uint64_t hash_variable(uint64_t hash, const char *name)
{
    const char *value = getenv(name);
    return pm_hash_text(hash, value ? value : "", SIZE_MAX);
}

/* MPICH's launcher puts no name of the run in the environment. Its proxy on each node is the other
 * end of PMI_FD, and is told on its command line whom to report to. Returns 0 for other launchers.
 */
static uint64_t hydra_launch(void)
{
    struct ucred proxy;
    socklen_t size = sizeof proxy;
    char path[32], words[4096] = "";
    uint64_t hash = 0;

    if (!getenv("MPI_LOCALNRANKS"))
        return 0;
    if (!getenv("PMI_FD"))
        return getenv("PMI_PORT") ? hash_variable(0, "PMI_PORT") : 0;
    if (getsockopt(number("PMI_FD"), SOL_SOCKET, SO_PEERCRED, &proxy, &size) < 0)
        return 0;
    snprintf(path, sizeof path, "/proc/%d/cmdline", proxy.pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? -1 : read(fd, words, sizeof words - 2);
    if (fd >= 0)
        close(fd);
    if (length <= 0) /* hidden from us: the node's ranks must still find each other */
        return pm_hash_number(0, proxy.pid);
    for (const char *word = words; word < words + length; word += strlen(word) + 1)
        if (strcmp(word, "--control-port") == 0 || strcmp(word, "--pgid") == 0)
            hash = pm_hash_text(hash, word + strlen(word) + 1, SIZE_MAX);
    return hash;
}

static void count_tasks(struct pm_run_info *run, const char *launcher, const char *size,
                        const char *rank, int local)
{
    snprintf(run->launcher, sizeof run->launcher, "%s", launcher);
    run->launcher_tasks = number(size);
    run->launcher_rank = number(rank);
    run->local_tasks = local;
}

static int list_length(const char *list)
{
    int length = 1;
    while ((list = strchr(list, ',')) && *++list)
        length++;
    return length;
}

/* The innermost launcher decides: mpiexec may itself run in a Slurm step. */
static uint64_t identify_launch(struct pm_run_info *run)
{
    uint64_t hydra = hydra_launch();
    const char *slurm_tasks = getenv("SLURM_GTIDS");

    if (hydra) {
        count_tasks(run, "mpiexec", "PMI_SIZE", getenv("PMI_RANK") ? "PMI_RANK" : "PMI_ID",
                    number("MPI_LOCALNRANKS"));
        return hydra;
    }
    if (getenv("OMPI_COMM_WORLD_SIZE")) {
        count_tasks(run, "mpiexec", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK",
                    number("OMPI_COMM_WORLD_LOCAL_SIZE"));
        return hash_variable(hash_variable(0, "PMIX_NAMESPACE"),
                             "OMPI_MCA_orte_precondition_transports");
    }
    if (slurm_tasks && getenv("SLURM_STEP_NUM_TASKS"))
        count_tasks(run, "srun", "SLURM_STEP_NUM_TASKS", "SLURM_PROCID", list_length(slurm_tasks));
    /* Unlike the job's id, these two are the same in all parts of a heterogeneous job. */
    if (getenv("PMIX_NAMESPACE") || getenv("PMI_JOBID"))
        return hash_variable(hash_variable(0, "PMIX_NAMESPACE"), "PMI_JOBID");
    if (run->launcher_tasks)
        return hash_variable(hash_variable(0, "SLURM_JOB_ID"), "SLURM_STEP_ID");
    return pm_hash_number(0, getppid());
}

/* A task may run several MPI programs, one after the other, all with the same launch. Each rank
 * keeps a tally of its own, so that they agree without talking. */
static uint64_t count_earlier_runs(const struct pm_run_info *run)
{
    char path[PATH_MAX];
    struct stat tally = {0};

    snprintf(path, sizeof path, "%s/.tally-%016lx-%d", run->handover, run->launch,
             run->launcher_rank);
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (fd < 0)
        return 0;
    /* In the time stamp, which needs neither space nor a file size limit. */
    uint64_t earlier = fstat(fd, &tally) == 0 && tally.st_mtime < 1000000 ? tally.st_mtime : 0;
    futimens(fd, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, {.tv_sec = (time_t)earlier + 1}});
    close(fd);
    return earlier;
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

void pm_describe_launch(struct pm_run_info *run)
{
    const char *supervisor = pm_rank.preload->setting("POPMETER_SUPERVISOR");

    run->launch = hash_variable(identify_launch(run), "SLURM_RESTART_COUNT");
    run->supervisor = supervisor ? strtoull(supervisor, NULL, 16) : 0;
    pm_setting_path("POPMETER_OUTPUT", run->output, sizeof run->output);
    pm_setting_path("POPMETER_HANDOVER", run->handover, sizeof run->handover);
    pm_setting_path("POPMETER_TRACE", run->trace, sizeof run->trace);
    if (*run->handover)
        run->launch = pm_hash_number(run->launch, count_earlier_runs(run));

    char path[PATH_MAX];
    snprintf(run->executable, sizeof run->executable, "%s",
             realpath("/proc/self/exe", path) ? basename(path) : program_invocation_short_name);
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
