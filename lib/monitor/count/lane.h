/* Adds calls, bytes and partners to a lane: the part of the page in which one thread counts. */
#ifndef PM_LANE_H
#define PM_LANE_H

#include "lib/model/hash.h"
#include "lib/model/page.h"
#include "lib/preload/inline.h"

/* What one call has moved. */
struct pm_payload {
    int64_t bytes; /* negative if there is no message */
    uint64_t peer; /* the key of a pm_peer; 0 if there is none */
};

#define PM_NO_PAYLOAD ((struct pm_payload){-1, 0})

/* Starts the lane's stopwatch if it is stopped, and stops it if it runs. Returns its old word. */
PM_INLINE uint64_t pm_toggle_watch(struct pm_lane *lane, uint64_t now)
{
    uint64_t watch = PM_LOAD_OWN(lane->mpi);
    uint64_t running = now * 2 + 1;

    PM_STORE(lane->mpi, PM_IN_REGISTER(running) - watch);
    return watch;
}

/* Counts traffic to a partner. The table has room for PM_PEERS, and keeps the heaviest. */
void pm_peer_add(struct pm_lane *lane, uint64_t key, uint64_t bytes, uint64_t messages);

/* Counts the bytes of a call at the site that `counter` belongs to. */
PM_INLINE void pm_count_payload(struct pm_lane *lane, struct pm_counter *counter,
                                enum pm_traffic kind, struct pm_payload payload)
{
    if (PM_UNLIKELY(payload.bytes < 0))
        return;
    counter->bytes += payload.bytes;
    lane->sizes[kind][pm_size_bin(payload.bytes)]++;
    if (kind != PM_POINT_TO_POINT || PM_UNLIKELY(!payload.peer))
        return;
    struct pm_peer *peer = &lane->peers[pm_hash_index(payload.peer, PM_PEERS)];
    if (PM_UNLIKELY(peer->key != payload.peer)) {
        pm_peer_add(lane, payload.peer, payload.bytes, 1);
        return;
    }
    peer->bytes += payload.bytes;
    peer->messages++;
}

void pm_lane_add(struct pm_lane *into, const struct pm_lane *from);

#endif
