/* Bytes sent to each partner, for the heaviest ones.
 *
 * Turning a communicator's rank into a world rank takes MPI a time that grows with the job. So
 * messages are counted by the communicator's own ranks, and translated when a thread's cache
 * replaces the communicator, or at the end. */
#ifndef PM_PEERS_H
#define PM_PEERS_H

#include "lib/monitor/thread.h"

#pragma GCC visibility push(hidden)

/* The key of a pm_peer, or 0 for a process outside the world. */
uint64_t pm_peer_key(struct pm_thread *t, MPI_Comm comm, int rank);

/* The same in world ranks, at the price of translating now. */
uint64_t pm_peer_key_in_world(struct pm_thread *t, uint64_t key);

void pm_peer_add(struct pm_lane *lane, uint64_t key, uint64_t bytes, uint64_t messages);

/* Turns the thread's entries for one communicator into world ranks. */
void pm_peers_translate(struct pm_thread *t, struct pm_known_comm *comm);

/* The same for all, when no thread is calling MPI any more. */
void pm_peers_finish(void);

#pragma GCC visibility pop

#endif
