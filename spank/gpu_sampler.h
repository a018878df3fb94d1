/* popmeter-collect as the sampler of a job's GPUs on this node. It stays root, to see whose the
 * processes on them are. */
#ifndef PM_SPANK_GPU_SAMPLER_H
#define PM_SPANK_GPU_SAMPLER_H

#include "spank/handover.h"

/* Unless the job has a sampler here already: detaches, and samples until the job has no step left
 * on the node. `handover` must have the job's record. End with _exit afterwards. */
int pm_gpu_sampler_run(const struct pm_handover *handover, struct pm_error *error);

#endif
