/* Samples a job's GPUs in a thread, and keeps their usage in a file.
 *
 * The thread may hang in a driver where even SIGKILL does not reach it. So this is for a process
 * that does nothing else and that nobody waits for, and which ends with _exit. */
#ifndef PM_GPU_WATCH_H
#define PM_GPU_WATCH_H

#include "reporter/gpu/choose.h"
#include "reporter/gpu/owner.h"

struct pm_gpu_request {
    const char *nvml_library;
    /* NULL for the GPUs that this process can see. Those are not the job's alone, so nothing on
     * them counts as its work unless one of its processes is seen there. */
    const struct pm_gpu_allocation *allocation;
    struct pm_gpu_owner owner;
    int file; /* see usage.h; what it holds is carried on */
};

/* `request` must last. It calls no driver itself. If the thread finds no GPU to watch, it ends the
 * process. Returns an errno value. */
int pm_gpu_watch_start(const struct pm_gpu_request *request);

/* Completes the file, without waiting for the thread. Returns whether the driver still answers. */
bool pm_gpu_watch_stop(void);

#endif
