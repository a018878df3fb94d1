#include "lib/monitor/peers.h"

#include "lib/monitor/handles.h"

enum { WAYS = 8 };

uint64_t pm_peer_key(struct pm_thread *t, MPI_Comm comm, int rank)
{
    struct pm_known_comm *known = pm_comm(t, comm);

    if (PM_UNLIKELY(!known->has_group)) {
        if (!known->peers)
            return 0;
        int status = known->inter ? PM_MPI(Comm_remote_group)(comm, &known->group)
                                  : PM_MPI(Comm_group)(comm, &known->group);
        if (status != MPI_SUCCESS)
            return 0;
        known->has_group = true;
    }
    return (uint64_t)(known - t->comms + 1) << 32 | ((uint32_t)rank + 1);
}

uint64_t pm_peer_key_in_world(struct pm_thread *t, uint64_t key)
{
    int rank = (int)(uint32_t)key - 1, in_world = MPI_UNDEFINED;
    MPI_Group world;

    if (!(key >> 32))
        return key;
    if (PM_MPI(Comm_group)(pm_mpi.world, &world) != MPI_SUCCESS)
        return 0;
    PM_MPI(Group_translate_ranks)(t->comms[(key >> 32) - 1].group, 1, &rank, world, &in_world);
    PM_MPI(Group_free)(&world);
    return in_world < 0 ? 0 : (uint64_t)in_world + 1;
}

/* A newcomer wears down the lightest of its candidates, and takes its place once it has sent more
 * (Misra and Gries). A partner with a large share of the bytes is therefore never lost. */
void pm_peer_add(struct pm_lane *lane, uint64_t key, uint64_t bytes, uint64_t messages)
{
    unsigned first = key * PM_GOLDEN >> (64 - __builtin_ctz(PM_PEERS));
    struct pm_peer *lightest = &lane->peers[first];
    uint64_t weight = bytes + messages;

    for (unsigned i = 0; i < WAYS; i++) {
        struct pm_peer *peer = &lane->peers[(first + i) % PM_PEERS];
        if (PM_LIKELY(peer->key == key)) {
            peer->bytes += bytes;
            peer->messages += messages;
            peer->weight += weight;
            return;
        }
        if (peer->weight < lightest->weight)
            lightest = peer;
    }
    if (lightest->weight >= weight)
        lightest->weight -= weight;
    else
        *lightest = (struct pm_peer){key, bytes, messages, weight - lightest->weight};
}

void pm_peers_translate(struct pm_thread *t, struct pm_known_comm *comm)
{
    if (!comm->has_group)
        return;
    for (int i = 0; i < PM_PEERS; i++) {
        struct pm_peer peer = t->lane->peers[i];
        if (peer.key >> 32 != (uint64_t)(comm - t->comms + 1))
            continue;
        t->lane->peers[i] = (struct pm_peer){0};
        uint64_t key = pm_peer_key_in_world(t, peer.key);
        if (key)
            pm_peer_add(t->lane, key, peer.bytes, peer.messages);
    }
    PM_MPI(Group_free)(&comm->group);
    comm->has_group = false;
}

void pm_peers_finish(void)
{
    for (struct pm_thread *t = pm_threads(); t; t = t->next)
        for (int i = 0; i < PM_HANDLES; i++)
            pm_peers_translate(t, &t->comms[i]);
}
