/* A region is the difference of two readings of the rank's totals, so an MPI call need not know
 * which regions are open. Writers take the region's lock. Readers, in any process, take none. */
#include "lib/monitor/regions.h"

#include <pthread.h>
#include <string.h>

#include "lib/monitor/channel.h"
#include "lib/monitor/regions_lock.h"

_Static_assert(POPMETER_REGIONS_MAX == PM_REGIONS && POPMETER_NAME_MAX + 1 == PM_REGION_NAME,
               "popmeter.h states the page's limits");

enum { READ_TRIES = 4 };

static atomic_int status = POPMETER_OK;
static pthread_mutex_t adding = PTHREAD_MUTEX_INITIALIZER;
static struct pm_region_state interval_starts[PM_REGIONS + 1];

/* TALP's calls can stop and reset the global region, which must not reach the report. */
static struct pm_region global = {.name = "Global", .states[0] = {.instances = 1, .depth = 1}};

/* Mapping the node's pages takes system calls, which a poll must not wait for, and a free file
 * descriptor, for lack of which one rank would later disagree with the rest on who is there. */
static void attach(void)
{
    const struct pm_page *const *pages;
    pm_node_pages(&pages);
    if (!pm_region_listeners && pm_rank.clock == PM_CLOCK_COUNTER) /* as flip() assumes */
        pm_regions_privilege();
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

/* A reading is stale if the rank entered or left MPI meanwhile, by however long this thread was
 * off its core. A rank that does so all the time makes short calls, and the error is then small. */
static inline void read_totals(const struct pm_page *page, int64_t totals[PM_TOTALS])
{
    for (int tries = 0; tries < READ_TRIES; tries++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a rank with regions has a page */
        uint64_t before = page->lanes[0].mpi;
        pm_page_totals(page, pm_now(), totals);
        if (PM_LIKELY(page->lanes[0].mpi == before))
            break;
    }
}

enum change { BEGIN, END, RESET };

/* Comes before the writes to a region's spare state, whose reader must see the last version. */
static inline void start_writing(void)
{
#ifndef __SANITIZE_THREAD__
    atomic_thread_fence(memory_order_release);
#endif
}

__attribute__((noinline)) static int change(int index, enum change kind)
{
    struct pm_region *region = region_at(index);
    int64_t totals[PM_TOTALS];
    int code = pm_api_status();

    if (PM_UNLIKELY(code != POPMETER_OK || !region))
        return code != POPMETER_OK ? code : POPMETER_ERR_ARGUMENT;
    pm_region_lock(index);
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

    start_writing();
    for (int i = 0; i < PM_TOTALS; i++)
        new->totals[i] = (kind == RESET ? 0 : old->totals[i]) + (opens    ? -totals[i]
                                                                 : closes ? totals[i]
                                                                          : 0);
    new->instances = kind == RESET ? depth : old->instances + (kind == BEGIN);
    new->depth = depth;
    new->flags = flags | (depth ? PM_REGION_OPEN : 0);
    atomic_store_explicit(&region->version, ++version, memory_order_release);
    if (version % 2 != (depth > 0)) { /* for flip(), a version is odd just while it is open */
        start_writing();
        region->states[~version & 1] = *new;
        atomic_store_explicit(&region->version, ++version, memory_order_release);
    }

    if (kind == RESET)
        interval_starts[index] = (struct pm_region_state){0};
    else if (PM_UNLIKELY(pm_region_listeners) && (opens || closes) && index != PM_API_GLOBAL)
        pm_layers_region(index, opens);
    pm_region_unlock(index);
    return code;
}

/* The common case of change(): an outermost begin or end, outside MPI and with no pause. It returns
 * false for any other. */
static inline __attribute__((always_inline)) bool flip(struct pm_page *page, unsigned index,
                                                       bool opens)
{
    struct pm_region *region = &page->regions[index];
    __asm__("" : "+r"(region)); /* or GCC works out the address for each use */
    const struct pm_region_state *old = &region->states[!opens];
    struct pm_region_state *new = &region->states[opens];
    uint64_t mpi = page->lanes[0].mpi, now = pm_cycle_counter(), origin = page->elapsed;
    uint64_t version = atomic_load_explicit(&region->version, memory_order_relaxed);

    if (PM_UNLIKELY(version % 2 == opens || (!opens && old->depth != 1) || mpi % 2 ||
                    origin % 2 == 0 || page->lanes[0].mpi != mpi))
        return false;

    const int64_t totals[PM_TOTALS] = {
        [PM_TOTAL_ELAPSED] = (int64_t)(now - origin / 2),
        [PM_TOTAL_USEFUL] = (int64_t)(now - origin / 2 - mpi / 2),
        [PM_TOTAL_OMP_OFFERED] = (int64_t)page->omp_offered,
        [PM_TOTAL_OMP_WAITED] = (int64_t)page->omp_waited,
    };
    start_writing();
#pragma GCC unroll 4
    for (int i = 0; i < PM_TOTALS; i++)
        new->totals[i] = opens ? old->totals[i] - totals[i] : old->totals[i] + totals[i];
    new->instances = old->instances + opens;
    new->depth = opens;
    new->flags = old->flags ^ PM_REGION_OPEN;
    atomic_store_explicit(&region->version, version + 1, memory_order_release);
    return true;
}

static inline __attribute__((always_inline)) int change_quickly(int index, enum change kind)
{
    if (PM_LIKELY((unsigned)index < PM_REGIONS && pm_regions_claim())) {
        bool done = flip(pm_rank.page, index, kind == BEGIN);
        pm_regions_release();
        if (PM_LIKELY(done))
            return POPMETER_OK;
    }
    return change(index, kind);
}

static int begin(int index)
{
    return change_quickly(index, BEGIN);
}

static int end(int index)
{
    return change_quickly(index, END);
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

    pm_region_lock(index);
    struct pm_region_state state = pm_region_now(pm_rank.page, region_at(index));
    for (int i = 0; i < PM_TOTALS; i++)
        state.totals[i] =
            state.totals[i] > start->totals[i] ? state.totals[i] - start->totals[i] : 0;
    /* What was open at the start belongs to this interval too. */
    state.instances -= start->instances - start->depth;
    pm_region_unlock(index);
    return state;
}

void pm_region_start_interval(int index)
{
    pm_region_lock(index);
    interval_starts[index] = pm_region_now(pm_rank.page, region_at(index));
    pm_region_unlock(index);
}

void pm_api_finish(void)
{
    if (pm_api_status() != POPMETER_OK)
        return;
    status = POPMETER_ERR_FINALIZED;
    pm_regions_end_privilege();
    pm_channels_close();
}

void pm_api_forked(void)
{
    status = POPMETER_OFF;
    pm_sole_writer.thread = NULL;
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
