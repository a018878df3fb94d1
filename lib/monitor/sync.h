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
    uint64_t left;  /* until the next one that may be sampled, counting that one */
    uint64_t watch; /* see pm_ended; of the last one */
} pm_syncs;

/* The rank's time begins, or goes on after a pause, as if it had read zero at `tick`. */
void pm_syncs_set_origin(uint64_t tick);

/* Completes the page. */
void pm_syncs_finish(void);

/* After each call of a function that can synchronize. `waited` says that it has made this rank wait
 * for all others of `comm`. Returns whether it was one of the collectives that count. */
bool pm_synchronized(struct pm_thread *t, const struct pm_ended *ended, int call, MPI_Comm comm,
                     bool waited);

/* The same where the answer is known. */
void pm_synchronized_all(const struct pm_ended *ended, int call);
void pm_not_synchronized(const struct pm_ended *ended, int call);

/* All that pm_synchronized_all does while pm_syncs.left is above 1. */
PM_INLINE void pm_note_synchronization(uint64_t watch)
{
    pm_syncs.left--;
    pm_syncs.watch = watch;
}

#pragma GCC visibility pop

#endif
