#include "spank/cgroup.h"

#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <mntent.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* `controller` is empty for cgroup v2. */
static bool find_mount(const char *controller, char path[PATH_MAX])
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    struct mntent entry;
    char text[2 * PATH_MAX];
    bool found = false;

    while (mounts && !found && getmntent_r(mounts, &entry, text, sizeof text)) {
        const struct mntent *mount = &entry;
        found = *controller ? strcmp(mount->mnt_type, "cgroup") == 0 && hasmntopt(mount, controller)
                            : strcmp(mount->mnt_type, "cgroup2") == 0;
        snprintf(path, PATH_MAX, "%s", mount->mnt_dir);
    }
    if (mounts)
        endmntent(mounts);
    return found;
}

/* With cgroup v2 a step is SCOPE/JOB/step_NAME, and Slurm keeps its own processes in SCOPE/system,
 * which outlives slurmd. With v1 it keeps them in the root. */
static int leave(char *controllers, char *group, void *error)
{
    char mount[PATH_MAX], path[2 * PATH_MAX], *step = strstr(group, "/step_");

    if (!step)
        return 0;
    *step = '\0';
    const char *job = strrchr(group, '/');
    controllers[strcspn(controllers, ",")] = '\0';
    if (!job || !find_mount(controllers, mount))
        return pm_fail(error, "cannot find the cgroup %s", group);
    if (*controllers)
        snprintf(path, sizeof path, "%s/cgroup.procs", mount);
    else
        snprintf(path, sizeof path, "%s%.*s/system/cgroup.procs", mount, (int)(job - group), group);

    int status = 0, fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0 || write(fd, "0", 1) != 1)
        status = pm_fail(error, "cannot leave the job's cgroup through %s: %m", path);
    if (fd >= 0)
        close(fd);
    return status;
}

/* Calls `visit` for each cgroup of a process until it returns other than 0, and returns that. */
static int each_cgroup(pid_t pid, int (*visit)(char *controllers, char *group, void *data),
                       void *data)
{
    char path[32], *lines = NULL;
    size_t room = 0;
    int status = 0;

    snprintf(path, sizeof path, "/proc/%d/cgroup", pid);
    FILE *list = fopen(path, "re");
    if (!list) /* a kernel without cgroups */
        return 0;
    /* All of it first, since moving changes it. Each line is NUMBER:CONTROLLERS:GROUP. */
    char *rest = getdelim(&lines, &room, '\0', list) > 0 ? lines : NULL;
    for (char *line; status == 0 && (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        char *controllers = strsep(&line, ":");
        if (line)
            status = visit(controllers, line, data);
    }
    free(lines);
    fclose(list);
    return status;
}

int pm_leave_job_cgroups(struct pm_error *error)
{
    return each_cgroup(getpid(), leave, error);
}

static int is_frozen(char *controllers, char *group, void *unused)
{
    char mount[PATH_MAX], path[2 * PATH_MAX], state[128] = "";
    bool v1 = *controllers;

    (void)unused;
    if ((v1 && !strstr(controllers, "freezer")) || !find_mount(v1 ? "freezer" : "", mount))
        return false;
    snprintf(path, sizeof path, "%s%s/%s", mount, group, v1 ? "freezer.state" : "cgroup.events");
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return false;
    bool frozen =
        read(fd, state, sizeof state - 1) > 0 && strstr(state, v1 ? "FROZEN" : "frozen 1");
    close(fd);
    return frozen;
}

bool pm_is_frozen(pid_t pid)
{
    return each_cgroup(pid, is_frozen, NULL);
}

/* The number after `key` in a file of lines such as "usage_usec 12", or its only one for "". NAN if
 * there is none. */
static double read_figure(int folder, const char *name, const char *key)
{
    char text[1024] = "\n";
    int fd = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    ssize_t size = fd < 0 ? -1 : read(fd, text + 1, sizeof text - 2);
    const char *found = size > 0 ? strstr(text, key) : NULL;

    if (fd >= 0)
        close(fd);
    return found ? (double)strtoll(found + strlen(key), NULL, 10) : NAN;
}

/* slurmstepd is in step_NAME/slurm, and the tasks are under step_NAME/user. */
static int read_step(char *controllers, char *group, void *data)
{
    char mount[PATH_MAX], path[2 * PATH_MAX], *step = strstr(group, "/step_");
    struct pm_step_reading *reading = data;

    if (*controllers || !step || !find_mount("", mount))
        return 0;
    *strchrnul(step + 1, '/') = '\0';
    snprintf(path, sizeof path, "%s%s/user", mount, group);
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return 0;
    double microseconds = read_figure(folder, "cpu.stat", "\nusage_usec ");
    *reading = (struct pm_step_reading){
        fmax(0, 1e-6 * microseconds), fmax(0, read_figure(folder, "memory.current", "")),
        fmax(0, read_figure(folder, "memory.peak", "")),
        (uint32_t)fmax(0, read_figure(folder, "memory.events", "\noom_kill ")), microseconds >= 0};
    close(folder);
    return 1;
}

struct pm_step_reading pm_cgroup_read_step(void)
{
    struct pm_step_reading reading = {0};

    each_cgroup(getpid(), read_step, &reading);
    return reading;
}
