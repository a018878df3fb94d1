/* The GPUs of Slurm jobs, as their samplers on this node have them now. */
#ifndef PM_TOP_GPUS_H
#define PM_TOP_GPUS_H

#include <jansson.h>

#include "reporter/top/source.h"

/* Appends a part with "gpus" to `parts`, if there are any. They are those of the job that `options`
 * names. Without one they are those of the runs among `parts` and of the job that this process is
 * in, or for root those of every job. */
void pm_gpus_add_part(json_t *parts, const struct pm_source_options *options);

#endif
