/* What `popmeter top` shows at one moment, as the JSON that docs/top.md describes. */
#ifndef PM_SNAPSHOT_H
#define PM_SNAPSHOT_H

#include <jansson.h>
#include <stdio.h>

/* Joins `parts`, an array of what pm_sampler_take and pm_gpus_add_part gave on each node, into a
 * snapshot. */
json_t *pm_snapshot_create(const json_t *parts);

/* Prometheus's text format. */
void pm_snapshot_print_prometheus(FILE *out, const json_t *snapshot);

#endif
