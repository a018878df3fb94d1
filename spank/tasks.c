#include "spank/tasks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "spank/cgroup.h"

/* A job can make any number of processes, so only this many are looked at. */
enum { PROCESSES_MAX = 2048, PROC_PATH = 64, STAT_BYTES = 1024 };

struct processes {
    pid_t pids[PROCESSES_MAX];
    int count;
};

/* Adds those that the main thread of `pid` has started, and tells whether there are any. */
static bool add_children(struct processes *found, pid_t pid)
{
    char path[PROC_PATH], word[16];
    bool any = false;

    snprintf(path, sizeof path, "/proc/%d/task/%d/children", pid, pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    while (fscanf(file, "%15s", word) == 1) {
        any = true;
        if (found->count == PROCESSES_MAX)
            break;
        found->pids[found->count++] = (pid_t)strtol(word, NULL, 10);
    }
    fclose(file);
    return any;
}

static bool belongs_to(pid_t pid, uid_t uid)
{
    char path[PROC_PATH];
    struct stat info;

    snprintf(path, sizeof path, "/proc/%d", pid);
    return stat(path, &info) == 0 && info.st_uid == uid;
}

/* /proc/PID/stat from its third field on, or NULL if the process has gone. */
static const char *read_stat(pid_t pid, char text[STAT_BYTES])
{
    char path[PROC_PATH];

    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    text[fread(text, 1, STAT_BYTES - 1, file)] = '\0';
    fclose(file);
    /* It starts with "PID (NAME) STATE", and the name may hold any character. */
    const char *name_end = strrchr(text, ')');
    return name_end && name_end[1] ? name_end + 2 : NULL;
}

static bool is_stopped_or_gone(pid_t pid)
{
    char text[STAT_BYTES];
    const char *state = read_stat(pid, text);

    return !state || strchr("TtZX", *state);
}

bool pm_tasks_stand_still(uid_t uid)
{
    struct processes found = {.count = 0};

    add_children(&found, getpid());
    for (int i = 0, children = found.count; i < found.count; i++) {
        pid_t pid = found.pids[i];
        if (i < children && !belongs_to(pid, uid))
            continue;
        /* Slurm freezes the whole step at once, so one process tells for all. */
        if (!add_children(&found, pid) && !is_stopped_or_gone(pid))
            return pm_is_frozen(pid);
    }
    return true;
}

static void add_process(struct pm_step_reading *sum, pid_t pid)
{
    enum { STATE = 3, UTIME = 14, CSTIME = 17, RSS = 24 }; /* the fields' numbers in proc(5) */
    char text[STAT_BYTES];
    const char *at = read_stat(pid, text);

    for (int field = STATE; at && field <= RSS; field++, at = strchr(at + 1, ' ')) {
        if (field >= UTIME && field <= CSTIME)
            sum->cpu_s += (double)strtoll(at, NULL, 10) / (double)sysconf(_SC_CLK_TCK);
        if (field == RSS)
            sum->memory += (double)strtoll(at, NULL, 10) * (double)sysconf(_SC_PAGESIZE);
    }
}

struct pm_step_reading pm_tasks_read(uid_t uid)
{
    struct processes found = {.count = 0};
    struct pm_step_reading sum = {0};

    add_children(&found, getpid());
    for (int i = 0, children = found.count; i < found.count; i++) {
        if (i < children && !belongs_to(found.pids[i], uid))
            continue;
        add_process(&sum, found.pids[i]);
        add_children(&found, found.pids[i]);
    }
    return sum;
}
