/* A region is the difference of two readings of the rank's totals, so an MPI call need not know
 * which regions are open. Writers take the region's lock. Readers, in any process, take none. */
#include "lib/monitor/regions.h"

#include <pthread.h>
#include <string.h>

#include "lib/monitor/channel.h"

_Static_assert(POPMETER_REGIONS_MAX == PM_REGIONS && POPMETER_NAME_MAX + 1 == PM_REGION_NAME,
               "popmeter.h states the page's limits");

enum { SPINS = 200, READ_TRIES = 4 };

static atomic_int status = POPMETER_OK;
static pthread_mutex_t adding = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool locks[PM_REGIONS + 1];
static struct pm_region_state interval_starts[PM_REGIONS + 1];

/* TALP's calls can stop and reset the global region, which must not reach the report. */
static struct pm_region global = {.name = "Global", .states[0] = {.instances = 1, .depth = 1}};

/* Mapping the node's pages takes system calls, which a poll must not wait for, and a free file
 * descriptor, for lack of which one rank would later disagree with the rest on who is there. */
static void attach(void)
{
    const struct pm_page *const *pages;
    pm_node_pages(&pages);
}

int pm_api_status(void)
{
    return atomic_load_explicit(&status, memory_order_relaxed);
}

static inline struct pm_region *region_at(int index)
{
    if (PM_LIKELY((unsigned)index < PM_REGIONS))
        return &pm_rank.page->regions[index];
    return index == PM_API_GLOBAL ? &global : NULL;
}

const struct pm_region *pm_region_at(int index)
{
    return region_at(index);
}

const struct pm_region *pm_region_named(const struct pm_page *page, const char *name, int hint)
{
    uint32_t count = page->region_count;

    count = count < PM_REGIONS ? count : PM_REGIONS;
    for (uint32_t i = 0; i < count; i++) {
        const struct pm_region *region = &page->regions[(hint + i) % count];
        if (strncmp(region->name, name, PM_REGION_NAME) == 0)
            return region;
    }
    return NULL;
}

static int add(const char *name)
{
    struct pm_page *page = pm_rank.page;
    int index = pm_api_status();

    if (index != POPMETER_OK)
        return POPMETER_ERR_FINALIZED;
    pthread_mutex_lock(&adding);
    const struct pm_region *known = pm_region_named(page, name, 0);
    index = known ? known - page->regions : (int)page->region_count;
    if (!known && index < PM_REGIONS) {
        memcpy(page->regions[index].name, name, strnlen(name, POPMETER_NAME_MAX));
        page->region_count = index + 1;
    }
    pthread_mutex_unlock(&adding);
    return index < PM_REGIONS ? index : POPMETER_ERR_LIMIT;
}

static void refused(int code, uint64_t count)
{
    enum pm_drop kind = code == POPMETER_ERR_LIMIT ? PM_DROP_REGIONS : PM_DROP_REGION_NAMES;

    if (pm_api_status() == POPMETER_OK)
        pm_rank.page->dropped[kind] += count;
}

/* Half the cost of a mutex. It sleeps rather than yields, so that a holder of a lower priority on
 * the same core gets to run. */
__attribute__((noinline)) static void wait_for_lock(int index)
{
    int cancel_state;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    for (int spins = 0; locks[index] || atomic_exchange(&locks[index], true);)
        if (spins < SPINS)
            spins++;
        else
            nanosleep(&(struct timespec){.tv_nsec = 1000}, NULL);
    pthread_setcancelstate(cancel_state, NULL);
}

static inline void lock(int index)
{
    if (PM_UNLIKELY(atomic_exchange_explicit(&locks[index], true, memory_order_acquire)))
        wait_for_lock(index);
}

static inline void unlock(int index)
{
    atomic_store_explicit(&locks[index], false, memory_order_release);
}

/* A reading is stale if the rank entered or left MPI meanwhile, by however long this thread was
 * off its core. A rank that does so all the time makes short calls, and the error is then small. */
static inline void read_totals(const struct pm_page *page, int64_t totals[PM_TOTALS])
{
    for (int tries = 0; tries < READ_TRIES; tries++) {
        uint64_t before = page->lanes[0].mpi;
        pm_page_totals(page, pm_now(), totals);
        if (PM_LIKELY(page->lanes[0].mpi == before))
            break;
    }
}

enum change { BEGIN, END, RESET };

static inline __attribute__((always_inline)) int change(int index, enum change kind)
{
    struct pm_region *region = region_at(index);
    int64_t totals[PM_TOTALS];
    int code = pm_api_status();

    if (PM_UNLIKELY(code != POPMETER_OK || !region))
        return code != POPMETER_OK ? code : POPMETER_ERR_ARGUMENT;
    lock(index);
    uint64_t version = atomic_load_explicit(&region->version, memory_order_relaxed);
    const struct pm_region_state *old = &region->states[version & 1];
    struct pm_region_state *new = &region->states[~version & 1];
    uint32_t depth = old->depth, flags = old->flags & PM_REGION_MISUSED;

    if (kind == END && PM_UNLIKELY(depth == 0)) {
        flags = PM_REGION_MISUSED;
        code = POPMETER_ERR_NOT_OPEN;
    } else {
        depth += (kind == BEGIN) - (kind == END);
    }
    bool opens = depth > 0 && (old->depth == 0 || kind == RESET);
    bool closes = depth == 0 && old->depth > 0;
    if (opens || closes)
        read_totals(pm_rank.page, totals);

#ifndef __SANITIZE_THREAD__
    atomic_thread_fence(memory_order_release); /* a reader of `new` must see the last version */
#endif
    for (int i = 0; i < PM_TOTALS; i++)
        new->totals[i] = (kind == RESET ? 0 : old->totals[i]) + (opens    ? -totals[i]
                                                                 : closes ? totals[i]
                                                                          : 0);
    new->instances = kind == RESET ? depth : old->instances + (kind == BEGIN);
    new->depth = depth;
    new->flags = flags | (depth ? PM_REGION_OPEN : 0);
    atomic_store_explicit(&region->version, version + 1, memory_order_release);

    if (kind == RESET)
        interval_starts[index] = (struct pm_region_state){0};
    else if (PM_UNLIKELY(pm_region_listeners) && (opens || closes) && index != PM_API_GLOBAL)
        pm_layers_region(index, opens);
    unlock(index);
    return code;
}

static int begin(int index)
{
    return change(index, BEGIN);
}

static int end(int index)
{
    return change(index, END);
}

static int reset(int index)
{
    return change(index, RESET);
}

struct pm_region_state pm_region_now(const struct pm_page *page, const struct pm_region *region)
{
    struct pm_region_state state = {.instances = 1, .depth = 1};
    int64_t totals[PM_TOTALS];

    if (!region)
        read_totals(page, state.totals);
    /* Totals from before a begin would cut the region's earlier instances short. */
    for (int tries = 0; region && tries < READ_TRIES; tries++) {
        uint64_t version = region->version;
        read_totals(page, totals);
        pm_page_region(region, totals, &state);
        if (region->version == version)
            break;
    }
    return state;
}

struct pm_region_state pm_region_interval(int index)
{
    const struct pm_region_state *start = &interval_starts[index];

    lock(index);
    struct pm_region_state state = pm_region_now(pm_rank.page, region_at(index));
    for (int i = 0; i < PM_TOTALS; i++)
        state.totals[i] =
            state.totals[i] > start->totals[i] ? state.totals[i] - start->totals[i] : 0;
    /* What was open at the start belongs to this interval too. */
    state.instances -= start->instances - start->depth;
    unlock(index);
    return state;
}

void pm_region_start_interval(int index)
{
    lock(index);
    interval_starts[index] = pm_region_now(pm_rank.page, region_at(index));
    unlock(index);
}

void pm_api_finish(void)
{
    if (pm_api_status() != POPMETER_OK)
        return;
    status = POPMETER_ERR_FINALIZED;
    pm_channels_close();
}

void pm_api_forked(void)
{
    status = POPMETER_OFF;
}

const struct pm_api pm_api = {
    .size = sizeof pm_api,
    .attach = attach,
    .status = pm_api_status,
    .add = add,
    .refused = refused,
    .begin = begin,
    .end = end,
    .reset = reset,
    .collect = pm_collect,
    .poll = pm_poll_region,
};
