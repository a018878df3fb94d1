/* The cgroups of Slurm's steps, in version 1 or 2. */
#ifndef PM_SPANK_CGROUP_H
#define PM_SPANK_CGROUP_H

#include <stdbool.h>
#include <sys/types.h>

#include "reporter/base/error.h"
#include "reporter/delivery/job/usage.h"

/* Moves this process, which is root's, out of every cgroup of a Slurm job. Slurm waits for a
 * step's cgroups to empty, and drains the node if they do not. */
int pm_leave_job_cgroups(struct pm_error *error);

/* Whether a cgroup's freezer holds the process. */
bool pm_is_frozen(pid_t pid);

/* What version 2 has counted for the tasks of this slurmstepd's step. All 0 without such a cgroup,
 * and the memory is 0 without its controller. */
struct pm_step_reading pm_cgroup_read_step(void);

#endif
