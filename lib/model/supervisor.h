/* A supervisor is what started a run and outlives it: `popmeter run`, or the Slurm plugin. Its
 * gatherer merges the nodes' summaries, so supervised ranks need send no MPI message.
 *
 * POPMETER_SUPERVISOR holds "KIND,ADDRESS", or KIND alone if the gatherer did not start. */
#ifndef PM_SUPERVISOR_H
#define PM_SUPERVISOR_H

#include <stdbool.h>
#include <string.h>

#define PM_SUPERVISOR "POPMETER_SUPERVISOR"

/* `popmeter run`. It prints the boxes and writes the files itself. */
#define PM_SUPERVISOR_RUN "run"
/* The plugin, for a whole allocation. */
#define PM_SUPERVISOR_JOB "job"
/* The plugin, for one srun. That may only start the daemons of an mpiexec whose other ranks know
 * nothing of it, so it supervises no ranks but srun's own tasks. */
#define PM_SUPERVISOR_STEP "step"

enum { PM_SUPERVISOR_SIZE = 512 };

static inline bool pm_supervisor_is(const char *supervisor, const char *kind)
{
    return strcspn(supervisor, ",") == strlen(kind) && strncmp(supervisor, kind, strlen(kind)) == 0;
}

static inline bool pm_supervisor_has_gatherer(const char *supervisor)
{
    return strchr(supervisor, ',') != NULL;
}

#endif
