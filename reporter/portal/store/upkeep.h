/* Backup and retention. Both work on the file, whether or not a portal is serving it. */
#ifndef PM_UPKEEP_H
#define PM_UPKEEP_H

#include <stdbool.h>
#include <stdint.h>

#include "reporter/base/error.h"

/* Writes a compact copy of one moment's state. `copy` is replaced only by a whole, synced file. */
int pm_upkeep_backup(const char *path, const char *copy, struct pm_error *error);

struct pm_pruned {
    int64_t jobs, runs;
};

/* Removes the jobs whose last run ended before Unix second `before`, or only counts them. It works
 * in short transactions, each of whole jobs, so that posts go on and a kill does no harm. */
int pm_upkeep_prune(const char *path, double before, bool dry_run, struct pm_pruned *pruned,
                    struct pm_error *error);

#endif
