/* Tells whether a process on a GPU belongs to the job that is watched. */
#ifndef PM_GPU_OWNER_H
#define PM_GPU_OWNER_H

#include <sys/types.h>

/* The job's processes are its user's, and they or their ancestors were started with `variable` set
 * to one of the `values`. The second value may be NULL. */
struct pm_gpu_owner {
    uid_t uid;
    const char *variable, *values[2];
};

enum pm_ownership {
    PM_OWNED_BY_JOB,
    PM_OWNED_BY_USER,  /* and by no job that can be told, as after a login by ssh */
    PM_OWNED_BY_OTHER, /* another user, or another job of this one */
    PM_OWNER_UNSEEN,   /* the process has ended, or /proc does not show it */
};

enum pm_ownership pm_gpu_owner_of(const struct pm_gpu_owner *owner, pid_t pid);

#endif
