/* The job's folder on this node, and the records in it. */
#include <dirent.h>
#include <envz.h>
#include <errno.h>
#include <pwd.h>
#include <slurm/slurm.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "lib/pages/suspensions.h"
#include "reporter/base/layout.h"
#include "spank/plugin.h"

/* The variables that make up the job's record. Slurm sets them for the prolog from the job's signed
 * credential, so they are true, cost no call to the controller, and have the restart count from
 * before a requeue. */
static const char *const trusted[] = {
    "SLURM_CLUSTER_NAME",   "SLURM_JOB_ID",        "SLURM_HET_JOB_ID",
    "SLURM_JOB_USER",       "SLURM_JOB_ACCOUNT",   "SLURM_JOB_RESTART_COUNT",
    "SLURM_JOB_PARTITION",  "SLURM_JOB_NUM_NODES", "SLURM_JOB_CPUS_PER_NODE",
    "SLURMD_NODENAME",      PM_RECORD_GPUS,        "CUDA_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES",
};

static void name_step(struct pm_job *job, spank_t spank)
{
    uint32_t step;

    if (spank_context() != S_CTX_REMOTE ||
        spank_get_item(spank, S_JOB_STEPID, &step) != ESPANK_SUCCESS)
        return;
    if (step == SLURM_BATCH_SCRIPT || step == SLURM_INTERACTIVE_STEP)
        snprintf(job->step, sizeof job->step, "%s",
                 step == SLURM_BATCH_SCRIPT ? "batch" : "interactive");
    else
        snprintf(job->step, sizeof job->step, "%u", step);
}

struct pm_config *pm_plugin_config(int count, char **arguments, struct pm_error *error)
{
    char installed[PATH_MAX];
    const char *path = NULL;

    for (int i = 0; i < count; i++) {
        if (strncmp(arguments[i], "config=/", 8) != 0) {
            pm_fail(error, "plugstack.conf has \"%s\" where only config=/PATH may stand",
                    arguments[i]);
            return NULL;
        }
        path = arguments[i] + 7;
    }
    if (!path && pm_plugin_path(PM_PLUGIN_TO_SYSCONF "/popmeter.conf", installed, error) == 0)
        path = installed;
    return pm_config_read(path, error);
}

int pm_job_open(struct pm_job *job, spank_t spank, int count, char **arguments,
                struct pm_error *error)
{
    char host[HOST_NAME_MAX + 1];
    uint32_t id;

    *job = (struct pm_job){.presence = -1, .namespace = -1};
    if (!(job->config = pm_plugin_config(count, arguments, error)))
        return -1;
    if (spank_get_item(spank, S_JOB_ID, &id) != ESPANK_SUCCESS ||
        spank_get_item(spank, S_JOB_UID, &job->uid) != ESPANK_SUCCESS ||
        spank_get_item(spank, S_JOB_GID, &job->gid) != ESPANK_SUCCESS ||
        gethostname(host, sizeof host) < 0)
        return pm_fail(error, "Slurm does not say whose job this is");
    name_step(job, spank);
    snprintf(job->folder, PATH_MAX, "%s/%u.%u", job->config->slurm.run_dir, id, job->uid);
    snprintf(job->handover, PATH_MAX, "%s/" PM_HANDOVER, job->folder);
    snprintf(job->node, PATH_MAX, "%s/%s", job->folder, host);
    if (strlen(job->folder) > PATH_MAX / 2)
        return pm_fail(error, "run_dir is too long");
    return 0;
}

void pm_job_close(struct pm_job *job)
{
    pm_config_free(job->config);
    job->config = NULL;
}

/* Checks that only root can change the folder, which makes it safe to use paths below it. */
static int check_root_only_folder(const char *path, struct pm_error *error)
{
    struct stat folder;

    if (lstat(path, &folder) < 0)
        return pm_fail(error, "%s: %m", path);
    if (!S_ISDIR(folder.st_mode) || folder.st_uid != geteuid() || folder.st_mode & 022)
        return pm_fail(error, "%s must be a folder that only root can write to", path);
    return 0;
}

static int make_root_only_folder(const char *path, struct pm_error *error)
{
    if (mkdir(path, 0700) == 0 ? chmod(path, 0711) < 0 : errno != EEXIST)
        return pm_fail(error, "cannot make %s: %m", path);
    return check_root_only_folder(path, error);
}

static int write_record(const struct pm_job *job, const char *name, const char *bytes, size_t size,
                        struct pm_error *error)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/%s%s", job->node, name, job->step);
    int status = 0, fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (fd < 0 || fchmod(fd, 0644) < 0 || write(fd, bytes, size) != (ssize_t)size) {
        status = pm_fail(error, "cannot write %s: %m", path);
        unlink(path);
    }
    if (fd >= 0)
        close(fd);
    return status;
}

static int make_folders(const struct pm_job *job, struct pm_error *error)
{
    if (make_root_only_folder(job->config->slurm.run_dir, error) < 0 ||
        make_root_only_folder(job->folder, error) < 0 ||
        make_root_only_folder(job->node, error) < 0)
        return -1;
    if (mkdir(job->handover, 0700) == 0 ? lchown(job->handover, job->uid, job->gid) < 0
                                        : errno != EEXIST)
        return pm_fail(error, "cannot make %s: %m", job->handover);
    return 0;
}

int pm_job_record_prolog(const struct pm_job *job, struct pm_error *error)
{
    char *record = NULL;
    size_t size = 0;
    int status = make_folders(job, error);

    for (size_t i = 0; i < sizeof trusted / sizeof *trusted && status == 0; i++)
        if (getenv(trusted[i]) && envz_add(&record, &size, trusted[i], getenv(trusted[i])) != 0)
            status = pm_fail(error, "out of memory");
    if (status == 0)
        status = write_record(job, PM_JOB_RECORD, record, size, error);
    free(record);
    return status;
}

bool pm_job_read_record(const struct pm_job *job, struct pm_record *record)
{
    char path[PATH_MAX];
    struct pm_error ignored;

    snprintf(path, sizeof path, "%s/" PM_JOB_RECORD, job->node);
    return check_root_only_folder(job->config->slurm.run_dir, &ignored) == 0 &&
           pm_record_read(AT_FDCWD, path, record) == 0;
}

bool pm_job_has_epilog(const struct pm_job *job)
{
    struct pm_record record;

    return pm_job_read_record(job, &record) && !pm_record_text(&record, PM_RECORD_WITHOUT_PROLOG);
}

void pm_lock(int fd)
{
    while (fd >= 0 && flock(fd, LOCK_EX) < 0 && errno == EINTR)
        continue;
}

void pm_unlock(int fd)
{
    flock(fd, LOCK_UN);
}

/* Steps enter and leave under this lock, so that none enters a folder that another is removing. */
static int lock_job_folder(const struct pm_job *job)
{
    int folder = open(job->folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

    pm_lock(folder);
    return folder;
}

/* Closing is not enough: a helper that is just starting may hold a copy of the descriptor. */
static void unlock_job_folder(int folder)
{
    if (folder >= 0) {
        pm_unlock(folder);
        close(folder);
    }
}

static int open_presence(const struct pm_job *job, int flags)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/" PM_PRESENCE, job->node);
    if (mkfifo(path, 0600) < 0 && errno != EEXIST)
        return -1;
    return open(path, flags | O_NONBLOCK | O_CLOEXEC);
}

int pm_job_enter(struct pm_job *job, struct pm_error *error)
{
    enum { ATTEMPTS = 3 };

    for (int i = 0; i < ATTEMPTS && job->presence < 0; i++) {
        if (make_folders(job, error) < 0)
            continue;
        int lock = lock_job_folder(job);
        if (make_folders(job, error) == 0 && (job->presence = open_presence(job, O_RDWR)) < 0)
            pm_fail(error, "cannot make %s/" PM_PRESENCE ": %m", job->node);
        unlock_job_folder(lock);
    }
    return job->presence < 0 ? -1 : 0;
}

int pm_job_leave(struct pm_job *job, int (*end)(const struct pm_job *, struct pm_error *),
                 struct pm_error *error)
{
    int lock = lock_job_folder(job);
    char byte;

    if (job->presence >= 0)
        close(job->presence);
    job->presence = -1;
    int others = pm_job_has_epilog(job) ? -1 : open_presence(job, O_RDONLY);
    bool is_last = others >= 0 && read(others, &byte, 1) == 0;
    if (others >= 0)
        close(others);
    int status = is_last ? end(job, error) : 0;
    unlock_job_folder(lock);
    return status;
}

bool pm_job_remove_records(const struct pm_job *job)
{
    struct pm_error ignored;

    if (check_root_only_folder(job->config->slurm.run_dir, &ignored) < 0)
        return false;
    DIR *node = opendir(job->node);
    if (node) {
        for (const struct dirent *entry; (entry = readdir(node));)
            unlinkat(dirfd(node), entry->d_name, 0);
        closedir(node);
        rmdir(job->node);
    }
    return !pm_has_entries(job->folder, PM_HANDOVER);
}

static bool lists_allow(const char *included, const char *excluded, const char *name)
{
    name = name ? name : "";
    return (!included || pm_config_list_has(included, name)) && !pm_config_list_has(excluded, name);
}

bool pm_job_user_is_included(const struct pm_job *job)
{
    const char *included = job->config->slurm.include_users;
    const char *excluded = job->config->slurm.exclude_users;
    struct pm_record record;
    struct passwd entry, *user = NULL;

    if (!included && !excluded)
        return true;
    if (pm_job_read_record(job, &record))
        return lists_allow(included, excluded, pm_record_text(&record, "SLURM_JOB_USER"));
    getpwuid_r(job->uid, &entry, record.bytes, sizeof record.bytes, &user);
    return lists_allow(included, excluded, user ? user->pw_name : NULL);
}

int pm_job_partition_is_included(const struct pm_job *job, struct pm_error *error)
{
    const char *included = job->config->slurm.include_partitions;
    const char *excluded = job->config->slurm.exclude_partitions;
    struct pm_record record;

    if (!included && !excluded)
        return 1;
    if (!pm_job_read_record(job, &record) && pm_helper_run(job, "describe", -1, error) < 0)
        return -1;
    const char *partition =
        pm_job_read_record(job, &record) ? pm_record_text(&record, "SLURM_JOB_PARTITION") : NULL;
    if (!partition)
        return pm_fail(error, "Slurm does not say which partition the job is in");
    return lists_allow(included, excluded, partition);
}

int pm_step_enter(const struct pm_job *job, spank_t spank, struct pm_error *error)
{
    uint32_t nodes = 0, tasks = 0, tasks_here = 0, array = 0, array_task = NO_VAL;
    uint16_t cpus_here = 0;
    char *of_job = NULL, *of_step = NULL, record[256];

    spank_get_item(spank, S_JOB_NNODES, &nodes);
    spank_get_item(spank, S_JOB_TOTAL_TASK_COUNT, &tasks);
    spank_get_item(spank, S_JOB_LOCAL_TASK_COUNT, &tasks_here);
    spank_get_item(spank, S_JOB_NCPUS, &cpus_here);
    spank_get_item(spank, S_JOB_ALLOC_CORES, &of_job);
    spank_get_item(spank, S_STEP_ALLOC_CORES, &of_step);
    spank_get_item(spank, S_JOB_ARRAY_ID, &array);
    spank_get_item(spank, S_JOB_ARRAY_TASK_ID, &array_task);
    bool has_all = of_job && of_step && strcmp(of_job, of_step) == 0;
    int size = snprintf(record, sizeof record,
                        "NODES=%u TASKS=%u TASKS_HERE=%u CPUS_HERE=%u HAS_ALL_CORES_HERE=%d "
                        "ARRAY_ID=%u ARRAY_TASK=%u ",
                        nodes, tasks, tasks_here, cpus_here, has_all,
                        array_task == NO_VAL ? 0 : array, array_task);
    for (int i = 0; i < size; i++)
        if (record[i] == ' ')
            record[i] = '\0';
    return write_record(job, PM_STEP_RECORD, record, size, error);
}

void pm_step_leave(const struct pm_job *job)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/" PM_STEP_RECORD "%s", job->node, job->step);
    unlink(path);
    snprintf(path, sizeof path, "%s/" PM_SUSPENSIONS_FILE "%s", job->node, job->step);
    unlink(path);
}
