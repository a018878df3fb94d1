/* What the plugin keeps on a node for each job, and others read.
 *
 *   RUN_DIR/JOB.UID/          root's
 *       handover/             the user's. Its path is the same on every node, because MPICH's
 *                             mpiexec copies the first node's environment to all. It has finished
 *                             reports, and a marker for each run that has pages.
 *       HOST/                 root's, and apart for each node in case they share RUN_DIR
 *           job               the record of the job
 *           usage             what its steps have used here; see usage.h
 *           gpus              the same of its GPUs; see reporter/gpu/usage.h
 *           gpus.lock         which their sampler holds
 *           slurm             on its first node, at its end: what popmeter-describe has printed
 *           step.NAME         the record of each step that is running
 *           suspensions.NAME  that step's log of suspensions, which its ranks map
 *           presence          a FIFO that each of those steps holds open for writing
 *
 * A record is a series of NAME=VALUE, each ending in a zero byte, as envz_get(3) reads them. It
 * holds only what Slurm itself says. Jobs outlive an upgrade, so names may be added but not
 * changed.
 */
#ifndef PM_JOB_RECORD_H
#define PM_JOB_RECORD_H

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "reporter/base/config.h"
#include "reporter/delivery/job/usage.h"

#define PM_HANDOVER "handover"
#define PM_JOB_RECORD "job"
#define PM_STEP_RECORD "step."
#define PM_USAGE_FILE "usage"
#define PM_GPU_FILE "gpus"
#define PM_GPU_LOCK "gpus.lock"
#define PM_SLURM_FILE "slurm"
#define PM_PRESENCE "presence"
#define PM_RECORD_WITHOUT_PROLOG "WITHOUT_PROLOG" /* a name in the job's record */
#define PM_RECORD_GPUS "SLURM_JOB_GPUS" /* another: the GRES indexes of its GPUs on this node */

/* Set in the steps through which `popmeter top` and `job` look, which are no part of the work. */
#define PM_VIEWER_VARIABLE "POPMETER_VIEWER"

/* Where popmeter-collect finds the socket with the tasks' mount namespace. */
enum { PM_NAMESPACE_FD = 3 };

struct pm_record {
    char bytes[16384];
    ssize_t size;
};

int pm_record_read(int folder, const char *name, struct pm_record *record);

/* -1 if no step has run here, or if another release has written the file. */
int pm_usage_read(int folder, struct pm_node_usage *usage);

/* NULL, or 0, if the name is absent. */
const char *pm_record_text(const struct pm_record *record, const char *name);
long long pm_record_number(const struct pm_record *record, const char *name);

/* Whether a folder has a visible entry other than `ignored`, or very many hidden ones. It follows
 * no link and reads only a few names, so root may ask it of a user's folder. */
bool pm_has_entries(const char *path, const char *ignored);

/* Whether a run in a container has asked, in the user's folder, to be reported. It opens nothing.
 * False until the step's first task has written to the socket `namespace` (see spank/plugin.h):
 * before that the pages may be out of sight, and slurmstepd may be without root's rights. */
bool pm_has_uncollected_run(const char *handover, int namespace);
#define PM_UNCOLLECTED_LOOK_S 0.5 /* well within the time that a run waits for its other nodes */

/* A cheap test of whether there is any work for popmeter send. */
bool pm_has_queued_reports(const struct pm_config *config);

#endif
