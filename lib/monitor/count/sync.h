/* Samples the intervals between global collectives, from which the report splits communication
 * into serialization and transfer.
 *
 * A collective is global if it makes every rank of the job wait for all others. The k-th one is the
 * same event on each rank, unless threads of one rank have been in two at once. All ranks choose
 * the same sample of k without communicating, and keep the useful time before each. */
#ifndef PM_SYNC_H
#define PM_SYNC_H

#include "lib/model/calls.h"
#include "lib/monitor/count/lane.h"

struct pm_syncs {
    struct pm_page *page;
    uint64_t ended;  /* the tick at which the last one did */
    bool concurrent; /* threads may call MPI at once */
    atomic_bool locked;
};

/* After each global collective, which began at the tick `entered` and took `ticks`. Any thread. */
void pm_syncs_count(struct pm_syncs *syncs, int call, uint64_t entered, uint64_t ticks);

#endif
