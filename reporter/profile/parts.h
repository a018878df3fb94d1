/* The parts of a report's "profile". The limits keep it under about 600 KiB. */
#ifndef PM_PROFILE_PARTS_H
#define PM_PROFILE_PARTS_H

#include <jansson.h>

#include "reporter/profile/stacks.h"

enum {
    PM_FUNCTIONS_MAX = 400,
    PM_NEIGHBORS_MAX = 8, /* callers, and callees, of a function */
    PM_TREE_ROWS_MAX = 6000,
    PM_RANK_CELLS_MAX = 12000,
    PM_RANK_FUNCTIONS_MIN = 16,
    PM_LINES_MAX = 100,
    PM_CULPRITS_MAX = 5,
};

/* Sets "functions", "tree" and "per_rank". */
void pm_profile_add_functions(json_t *profile, const struct pm_stacks *stacks);

/* The value of "imbalance". */
json_t *pm_profile_imbalance(const struct pm_stacks *stacks);

/* A name from the file system, which need not be UTF-8; null for NULL. */
json_t *pm_profile_text(const char *text);

/* Fills `order` with the numbers below `count`, by falling weight. */
void pm_profile_rank_by(const double *weights, uint32_t count, uint32_t *order);

#endif
