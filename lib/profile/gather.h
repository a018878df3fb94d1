/* Brings the records of a run's ranks together in a bounded size.
 *
 * The data is a row of equal slots, which each rank shrinks its record to. Past PM_GATHER_RANKS
 * ranks, a slot holds one rank of a group of consecutive ones. A last slot holds the busiest rank
 * of all, since the load imbalance is told from it.
 */
#ifndef PM_PROFILE_GATHER_H
#define PM_PROFILE_GATHER_H

#include <stddef.h>

#include "lib/profile/format.h"

enum { PM_GATHER_RANKS = 512, PM_GATHER_BYTES = 4 << 20 };

/* Fills PM_GATHER_BYTES of zeros with one rank's share. */
void pm_gather_fill(void *data, const struct pm_profile *profile, int ranks);

/* Adds a series of records, as a rank's file or pm_gather_pack holds them, to data that is zeros or
 * has been added to for the same `ranks`. It stops at a record that is damaged. */
void pm_gather_add(void *data, const void *records, size_t size, int ranks);

/* A pm_merge. */
void pm_gather_merge(void *into, const void *from);

/* Moves the records to the start of the merged data, each rank's once. Returns their size. */
size_t pm_gather_pack(void *data);

#endif
