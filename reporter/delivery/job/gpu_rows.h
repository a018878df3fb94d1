/* A sampler's file as JSON. */
#ifndef PM_JOB_GPU_ROWS_H
#define PM_JOB_GPU_ROWS_H

#include <jansson.h>

/* The "gpus" of a node's record, up to this moment, from a file of reporter/gpu/usage.h. NULL if it
 * holds no GPU. */
json_t *pm_gpu_rows(int file);

/* The same from the folder of a job's records on a node. */
json_t *pm_gpu_rows_of_job(int records);

#endif
