/* Evidence for serialization and transfer.
 *
 * The k-th synchronizing collective over all ranks is the same event on each of them. The page
 * keeps the useful time before it for a sample of k that all ranks choose alike. Only the
 * initializing thread's collectives count. */
#ifndef PM_SYNC_H
#define PM_SYNC_H

#include "lib/monitor/handles.h"

#pragma GCC visibility push(hidden)

extern struct pm_syncs {
    uint64_t left;    /* until the next one that may be sampled, counting that one */
    uint64_t outside; /* see pm_ended; of the last one */
    uint64_t ticks[PM_CALLS];
} pm_syncs;

/* The rank's time begins, or goes on after a pause, as if it had read zero at `tick`. */
void pm_syncs_set_origin(uint64_t tick);

/* Completes the page. */
void pm_syncs_finish(void);

/* After a collective that has made this rank wait for all others of `comm`. */
void pm_synchronized(struct pm_thread *t, const struct pm_ended *ended, int call, MPI_Comm comm);

/* The same in two steps; see pm_can_end_quickly. */
PM_INLINE bool pm_can_synchronize_quickly(const struct pm_thread *t, MPI_Comm comm)
{
    return PM_LIKELY(comm == t->sync_world) && PM_LIKELY(pm_syncs.left > 1);
}

PM_INLINE void pm_synchronize_quickly(const struct pm_ended *ended, int call)
{
    pm_syncs.left--;
    pm_syncs.outside = ended->outside;
    pm_syncs.ticks[call] += ended->ticks;
}

#pragma GCC visibility pop

#endif
