/* These keep a report's "profile" under about 600 KiB. */
#ifndef PM_PROFILE_LIMITS_H
#define PM_PROFILE_LIMITS_H

enum {
    PM_FUNCTIONS_MAX = 400,
    PM_NEIGHBORS_MAX = 8, /* callers, and callees, of a function */
    PM_TREE_ROWS_MAX = 6000,
    PM_RANK_CELLS_MAX = 12000,
    PM_RANK_FUNCTIONS_MIN = 16,
    PM_LINES_MAX = 100,
    PM_SLEEPS_MAX = 20,
    PM_CULPRITS_MAX = 5,
};

#endif
