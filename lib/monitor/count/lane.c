#include "lib/monitor/count/lane.h"

enum { WAYS = 8 };

static uint64_t weight(const struct pm_peer *peer)
{
    return peer->bytes + peer->messages - peer->discount;
}

/* The Misra-Gries algorithm, within the WAYS entries that a key may use. A partner without an entry
 * lowers the weight of the lightest one, and takes it over once it has sent more. So a partner with
 * a large share of the bytes is never lost. */
void pm_peer_add(struct pm_lane *lane, uint64_t key, uint64_t bytes, uint64_t messages)
{
    unsigned first = pm_hash_index(key, PM_PEERS);
    struct pm_peer *lightest = &lane->peers[first];

    for (unsigned i = 0; i < WAYS; i++) {
        struct pm_peer *peer = &lane->peers[(first + i) % PM_PEERS];
        if (peer->key == key) {
            peer->bytes += bytes;
            peer->messages += messages;
            return;
        }
        if (weight(peer) < weight(lightest))
            lightest = peer;
    }
    if (weight(lightest) >= bytes + messages) {
        lightest->discount += bytes + messages;
        lane->unlisted_bytes += bytes;
    } else {
        lane->unlisted_bytes += lightest->bytes;
        *lightest = (struct pm_peer){key, bytes, messages, weight(lightest)};
    }
}

void pm_lane_add(struct pm_lane *into, const struct pm_lane *from)
{
    for (int i = 0; i < PM_SLOTS; i++) {
        const struct pm_counter *counter = &from->counters[i];
        if (!counter->count)
            continue;
        into->counters[i].count += counter->count;
        into->counters[i].ticks += counter->ticks;
        into->counters[i].bytes += counter->bytes;
        if (counter->longest > into->counters[i].longest)
            into->counters[i].longest = counter->longest;
    }
    for (int kind = 0; kind < PM_TRAFFIC_KINDS; kind++)
        for (int bin = 0; bin < PM_SIZE_BINS; bin++)
            into->sizes[kind][bin] += from->sizes[kind][bin];
    for (int i = 0; i < PM_PEERS; i++)
        if (from->peers[i].key)
            pm_peer_add(into, from->peers[i].key, from->peers[i].bytes, from->peers[i].messages);
    into->unlisted_bytes += from->unlisted_bytes;
    if (from->mpi > into->mpi)
        into->mpi = from->mpi;
    into->untimed_polls += from->untimed_polls;
}
