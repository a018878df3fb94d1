/* Evidence for serialization and transfer.
 *
 * The k-th synchronizing collective over all ranks is the same event on each of them. The page
 * keeps the useful time before it for a sample of k that all ranks choose alike. */
#ifndef PM_SYNC_H
#define PM_SYNC_H

#include "lib/monitor/handles.h"

#pragma GCC visibility push(hidden)

/* Multiples of the golden ratio spread evenly over every period that a program may have. */
static inline bool pm_sync_is_sampled(uint64_t k, unsigned level)
{
    return k * PM_GOLDEN <= UINT64_MAX >> level;
}

void pm_sync_keep(struct pm_sync sync);

/* After a collective that has made this rank wait for all others of `comm`. */
PM_INLINE void pm_synchronized(struct pm_thread *t, const struct pm_ended *ended, int call,
                               MPI_Comm comm)
{
    struct pm_page *page = pm_rank.page;

    if (PM_UNLIKELY(!t->initializing))
        return;
    if (PM_UNLIKELY(comm != pm_mpi.world)) {
        const struct pm_known_comm *known = pm_comm(t, comm);
        if (known->inter || known->size != page->run.world_size)
            return;
    }
    uint64_t k = ++page->syncs_seen, before = page->sync_useful;
    uint64_t useful = ended->outside - (PM_LOAD(page->elapsed) >> 1);

    page->sync_useful = useful;
    page->sync_ticks[call] += ended->ticks;
    if (PM_UNLIKELY(pm_sync_is_sampled(k, page->sync_level)))
        pm_sync_keep(
            (struct pm_sync){k, call, useful > before ? useful - before : 0, ended->ticks});
}

#pragma GCC visibility pop

#endif
