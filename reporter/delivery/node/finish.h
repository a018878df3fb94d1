/* The ways in which popmeter-finish reports the runs of this node. Each function that returns an
 * int gives the exit status: 0 or 1. */
#ifndef PM_NODE_FINISH_H
#define PM_NODE_FINISH_H

#include <stdbool.h>

/* Reports the ended run whose pages are in the folder `path`. If a rank waits for this, the process
 * kills itself soon after that rank's time limit. */
int pm_finish_run(const char *path, bool rank_waits, bool has_stderr);

struct pm_finish_job {
    const char *job, *step; /* `step` is NULL for all of them */
    const char *into;       /* the hand-over folder, or NULL for the one that each run names */
    bool snapshot;          /* hand over this node's part of the live runs, and leave the dead */
    char **ended;           /* "TASK:AGO" for each task that ended AGO seconds ago, up to a NULL */
};

/* For the Slurm plugin: reports each dead run of a job, and removes its pages. */
int pm_finish_job(const struct pm_finish_job *request);

/* For a run whose rank has warned that there will be no report: connects to the gatherer and sends
 * nothing, so that `popmeter run` adds no warning of its own. */
int pm_finish_decline(void);

/* Under `popmeter run`, one watcher on each node notes when each rank of the run in `path` dies.
 * It returns once the run has been reported, by its ranks or else by the watcher. */
void pm_finish_watch(const char *path);

#endif
