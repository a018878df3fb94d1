/* A lasting drop in the efficiency of an application's jobs, and what changed with it. */
#ifndef PM_DROP_H
#define PM_DROP_H

#include <jansson.h>

struct pm_drop {
    size_t first;         /* the first job after it; 0 if there is no drop */
    double before, after; /* medians */
};

/* `efficiencies` are those of jobs in the order of their starts. */
struct pm_drop pm_drop_find(const double *efficiencies, size_t count);

/* Rows of a "kind" and a "text", from arrays of the jobs on each side. A job has "ranks", "nodes",
 * "mpi", "partition" and "hosts". */
json_t *pm_drop_changes(const json_t *before, const json_t *after);

#endif
