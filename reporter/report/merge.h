/* Merges the parts of one run as they come, so that they need not be in memory together.
 *
 * The parts must cover different ranks. Their order changes only the last digits of sums, and
 * which of them the job's names are taken from: the first. */
#ifndef PM_MERGE_H
#define PM_MERGE_H

#include <jansson.h>

#include "reporter/util/error.h"

struct pm_merge;

/* NULL if memory ran out. */
struct pm_merge *pm_merge_create(void);
void pm_merge_destroy(struct pm_merge *merge);

/* `part` is a valid report, which stays the caller's. It is refused, and changes nothing, if it is
 * of another run or if the parts would cover more ranks than the run has. */
int pm_merge_add(struct pm_merge *merge, const json_t *part, struct pm_error *error);

/* The merged report, as pm_report_merge gives it, or NULL if no part was added. Call it once. */
json_t *pm_merge_finish(struct pm_merge *merge);

#endif
