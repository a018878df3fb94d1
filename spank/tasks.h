/* A step's processes, as seen from its slurmstepd. */
#ifndef PM_SPANK_TASKS_H
#define PM_SPANK_TASKS_H

#include <stdbool.h>
#include <sys/types.h>

#include "reporter/delivery/job/usage.h"

/* True if each child of this process that belongs to `uid` is frozen, or has only stopped processes
 * at the ends of its tree: a launcher may run on after its ranks have stopped, and a script may
 * stop before its program. Also true where /proc does not tell. */
bool pm_tasks_stand_still(uid_t uid);

/* The CPU time and the resident memory of those children and their descendants, with the CPU time
 * of those that they have waited for. */
struct pm_step_reading pm_tasks_read(uid_t uid);

#endif
