/* The payloads of the persistent requests that exist, in a table with linear probing. */
#include <pthread.h>

#include "lib/monitor/payload.h"

enum { BITS = 12, PLACES = 1 << BITS, REQUESTS = PLACES * 3 / 4 };

static struct entry {
    uintptr_t request; /* 0 in a free place */
    int64_t bytes;
    uint32_t peer, kind;
} table[PLACES];
static atomic_int used;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void lock(void)
{
    if (pm_rank.concurrent)
        pthread_mutex_lock(&mutex);
}

static void unlock(void)
{
    if (pm_rank.concurrent)
        pthread_mutex_unlock(&mutex);
}

static unsigned home(uintptr_t request)
{
    return request * PM_GOLDEN >> (64 - BITS);
}

/* The request's place, or the free one that it would get. */
static unsigned place_of(MPI_Request request)
{
    unsigned place = home((uintptr_t)request);

    while (table[place].request && table[place].request != (uintptr_t)request)
        place = (place + 1) % PLACES;
    return place;
}

void pm_request_made(struct pm_thread *t, MPI_Request request, enum pm_traffic kind,
                     struct pm_payload payload)
{
    if (payload.bytes < 0)
        return;
    uint32_t peer = pm_peer_key_in_world(t, payload.peer);

    lock();
    struct entry *entry = &table[place_of(request)];
    if (entry->request || used < REQUESTS) {
        used += !entry->request;
        *entry = (struct entry){(uintptr_t)request, payload.bytes, peer, kind};
    } else {
        pm_rank.page->dropped[PM_DROP_MESSAGE_SIZES]++;
    }
    unlock();
}

static void vacate(unsigned hole)
{
    for (unsigned at = (hole + 1) % PLACES; table[at].request; at = (at + 1) % PLACES) {
        if ((at - home(table[at].request)) % PLACES >= (at - hole) % PLACES) {
            table[hole] = table[at];
            hole = at;
        }
    }
    table[hole].request = 0;
    used--;
}

void pm_request_freed(const MPI_Request *request)
{
    if (!pm_rank.measuring || !PM_LOAD(used) || !request)
        return;
    lock();
    unsigned place = place_of(*request);
    if (table[place].request)
        vacate(place);
    unlock();
}

struct pm_payload pm_started(struct pm_thread *t, int count, const MPI_Request *requests)
{
    struct pm_counter *counter = &t->lane->counters[pm_slot(t, t->lane->key)];

    lock();
    for (int i = 0; i < count; i++) {
        const struct entry *entry = &table[place_of(requests[i])];
        if (entry->request)
            pm_count_payloads(t, counter, entry->kind,
                              (struct pm_payload){entry->bytes, entry->peer}, 1);
    }
    unlock();
    return PM_NO_PAYLOAD;
}
