/* Reads how Slurm writes of its generic resources (GRES). These need slurm_init. */
#ifndef PM_SPANK_GRES_H
#define PM_SPANK_GRES_H

#include <jansson.h>

/* The number of `name` in a list such as "gpu:a100:2,shard:4", which may be NULL. */
double pm_gres_count(const char *list, const char *name);

/* "0,2,3" from a node's share of a job, such as "gpu:a100:3(IDX:0,2-3)". To be freed; NULL if it
 * has no GPU. */
char *pm_gres_gpu_indexes(const char *detail);

/* What gres.conf in `folder` says of the GPUs of `node`: the "files" and the "order" of a
 * pm_gpu_allocation. */
json_t *pm_gres_conf_read(const char *folder, const char *node);

#endif
