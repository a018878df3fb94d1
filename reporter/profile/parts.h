/* The parts of a report's "profile". */
#ifndef PM_PROFILE_PARTS_H
#define PM_PROFILE_PARTS_H

#include <jansson.h>

#include "reporter/profile/stacks.h"
#include "reporter/report/profile_limits.h"

/* Sets "functions", "tree" and "per_rank". */
void pm_profile_add_functions(json_t *profile, const struct pm_stacks *stacks);

/* The value of "imbalance". */
json_t *pm_profile_imbalance(const struct pm_stacks *stacks);

/* A name from the file system, which need not be UTF-8; null for NULL. */
json_t *pm_profile_text(const char *text);

/* Fills `order` with the numbers below `count`, by falling weight. */
void pm_profile_rank_by(const double *weights, uint32_t count, uint32_t *order);

#endif
