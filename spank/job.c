/* The job's folder on this node, and the records in it. */
#include <dirent.h>
#include <envz.h>
#include <errno.h>
#include <slurm/slurm.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "reporter/config/layout.h"
#include "spank/plugin.h"

/* Slurm gives the prolog these from the job's signed credential. Reading them there costs no
 * call to the controller, and sees the restart count before a requeue raises it. */
static const char *const vouched[] = {
    "SLURM_CLUSTER_NAME",  "SLURM_JOB_ID",        "SLURM_HET_JOB_ID",
    "SLURM_JOB_USER",      "SLURM_JOB_ACCOUNT",   "SLURM_JOB_RESTART_COUNT",
    "SLURM_JOB_PARTITION", "SLURM_JOB_NUM_NODES", "SLURM_JOB_CPUS_PER_NODE",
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

int pm_job_open(struct pm_job *job, spank_t spank, int count, char **arguments,
                struct pm_error *error)
{
    char installed[PATH_MAX], host[HOST_NAME_MAX + 1];
    const char *path = NULL;
    uint32_t id;

    *job = (struct pm_job){0};
    for (int i = 0; i < count; i++) {
        if (strncmp(arguments[i], "config=/", 8) != 0)
            return pm_fail(error, "plugstack.conf has \"%s\" where only config=/PATH may stand",
                           arguments[i]);
        path = arguments[i] + 7;
    }
    if (!path && pm_plugin_path(PM_PLUGIN_TO_SYSCONF "/popmeter.conf", installed, error) == 0)
        path = installed;
    if (!(job->config = pm_config_read(path, error)))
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

/* Everything below such a folder is out of users' reach, so it can be used by its path. */
static int check_roots_own(const char *path, struct pm_error *error)
{
    struct stat folder;

    if (lstat(path, &folder) < 0)
        return pm_fail(error, "%s: %m", path);
    if (!S_ISDIR(folder.st_mode) || folder.st_uid != geteuid() || folder.st_mode & 022)
        return pm_fail(error, "%s must be a folder that only root can write to", path);
    return 0;
}

static int make_roots_own(const char *path, struct pm_error *error)
{
    if (mkdir(path, 0700) == 0 ? chmod(path, 0711) < 0 : errno != EEXIST)
        return pm_fail(error, "cannot make %s: %m", path);
    return check_roots_own(path, error);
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

int pm_job_create(const struct pm_job *job, struct pm_error *error)
{
    char *record = NULL;
    size_t size = 0;
    int status = 0;

    if (make_roots_own(job->config->slurm.run_dir, error) < 0 ||
        make_roots_own(job->folder, error) < 0 || make_roots_own(job->node, error) < 0)
        return -1;
    if (mkdir(job->handover, 0700) == 0 ? lchown(job->handover, job->uid, job->gid) < 0
                                        : errno != EEXIST)
        return pm_fail(error, "cannot make %s: %m", job->handover);
    for (size_t i = 0; i < sizeof vouched / sizeof *vouched && status == 0; i++)
        if (getenv(vouched[i]) && envz_add(&record, &size, vouched[i], getenv(vouched[i])) != 0)
            status = pm_fail(error, "out of memory");
    if (status == 0)
        status = write_record(job, PM_JOB_RECORD, record, size, error);
    free(record);
    return status;
}

bool pm_job_leave(const struct pm_job *job)
{
    struct pm_error ignored;

    if (check_roots_own(job->config->slurm.run_dir, &ignored) < 0)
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

int pm_job_is_included(const struct pm_job *job, struct pm_error *error)
{
    const struct pm_config *config = job->config;
    struct pm_record record;
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/" PM_JOB_RECORD, job->node);
    if (check_roots_own(config->slurm.run_dir, error) < 0)
        return -1;
    if (pm_record_read(AT_FDCWD, path, &record) < 0)
        return pm_fail(error,
                       "the prolog did not write %s (%m); was slurmd restarted after the plugin "
                       "was added?",
                       path);
    return lists_allow(config->slurm.include_users, config->slurm.exclude_users,
                       pm_record_text(&record, "SLURM_JOB_USER")) &&
           lists_allow(config->slurm.include_partitions, config->slurm.exclude_partitions,
                       pm_record_text(&record, "SLURM_JOB_PARTITION"));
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
}
