/* Keeps the step's log of suspensions. See lib/model/suspension.h.
 *
 * Slurm has no callback for them, so the watcher looks at its state now and then. A
 * suspension begins with SIGTSTP for the tasks. Processes that do not get or obey that run on for
 * two seconds, until SIGSTOP or the cgroup freezer; the log begins when they really stand still. */
#include <dlfcn.h>
#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/stat.h>

#include "lib/pages/suspensions.h"
#include "reporter/base/seconds.h"
#include "spank/plugin.h"
#include "spank/tasks.h"

/* An edge is put halfway between two looks, so it is off by at most half of this. */
#define LOOK_EVERY_S 0.05

static struct {
    bool (*is_suspended)(void);
    uid_t uid;
    int log;
    struct pm_suspension_edge last;
    uint64_t count, before[PM_CLOCK_KINDS]; /* of edges, and the clocks at the last look */
} watcher = {.log = -1};

/* The log is not mapped here, because on a full disk a store would end slurmstepd with SIGBUS. */
static bool write_at(size_t offset, const void *bytes, size_t size)
{
    return pwrite(watcher.log, bytes, size, (off_t)offset) == (ssize_t)size;
}

static bool append(const struct pm_suspension_edge *edge, uint64_t number)
{
    size_t place = number % PM_SUSPENSION_EDGES;
    uint64_t count = number + 1;

    return write_at(offsetof(struct pm_suspensions, ring) + place * sizeof *edge, edge,
                    sizeof *edge) &&
           write_at(offsetof(struct pm_suspensions, count), &count, sizeof count);
}

double pm_suspensions_look(void)
{
    uint64_t halfway[PM_CLOCK_KINDS];

    if (watcher.log < 0)
        return INFINITY;
    bool was = watcher.count % 2;
    bool is = watcher.is_suspended() && (was || pm_tasks_stand_still(watcher.uid));
    for (int clock = 0; clock < PM_CLOCK_KINDS; clock++) {
        uint64_t now = pm_clock_read(clock), before = watcher.before[clock];
        halfway[clock] = before ? now / 2 + before / 2 : now;
        watcher.before[clock] = now;
    }
    struct pm_suspension_edge edge = pm_suspension_next_edge(&watcher.last, watcher.count, halfway);
    if (is != was && append(&edge, watcher.count)) {
        watcher.last = edge;
        watcher.count++;
    }
    return pm_monotonic_seconds() + LOOK_EVERY_S;
}

/* A new file each time: to shorten one that a rank has mapped would end the rank. */
static int create_log(const struct pm_job *job)
{
    const uint64_t magic = PM_SUSPENSIONS_MAGIC;
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/" PM_SUSPENSIONS_FILE "%s", job->node, job->step);
    unlink(path);
    watcher.log = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return watcher.log >= 0 && write_at(0, &magic, sizeof magic) &&
                   ftruncate(watcher.log, sizeof(struct pm_suspensions)) == 0
               ? fchmod(watcher.log, 0644)
               : -1;
}

int pm_suspensions_start(const struct pm_job *job, struct pm_error *error)
{
    /* This is what stops Slurm's own accounting. It is not in the public headers. */
    watcher.is_suspended = (bool (*)(void))dlsym(RTLD_DEFAULT, "acct_gather_suspend_test");
    watcher.uid = job->uid;
    if (!watcher.is_suspended) {
        slurm_verbose("popmeter: this Slurm does not tell when a job is suspended");
        return 0;
    }
    if (create_log(job) == 0)
        return 0;
    pm_fail(error, "cannot keep a log of suspensions in %s: %m", job->node);
    pm_suspensions_stop();
    return -1;
}

void pm_suspensions_stop(void)
{
    if (watcher.log >= 0)
        close(watcher.log);
    watcher.log = -1;
}
