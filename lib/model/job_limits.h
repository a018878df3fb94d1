/* Limits that the Slurm plugin and the account of a job share. */
#ifndef PM_JOB_LIMITS_H
#define PM_JOB_LIMITS_H

/* A step or a run is short if it takes less. */
#define PM_SHORT_STEP_SECONDS 5

#endif
