#include "lib/monitor/regions/regions.h"

#include <string.h>

#include "lib/monitor/count/checkpoint.h"
#include "lib/monitor/count/suspend.h"
#include "lib/monitor/count/timing.h"
#include "lib/monitor/regions/region.h"

_Static_assert(POPMETER_REGIONS_MAX == PM_REGIONS && POPMETER_NAME_MAX + 1 == PM_REGION_NAME,
               "popmeter.h states the page's limits");

enum { READ_TRIES = 4, SPINS = 200, NAMES_LOCK = PM_API_GLOBAL + 1 };

static struct {
    atomic_int status;
    struct pm_region_hooks hooks;
    atomic_bool locks[NAMES_LOCK + 1]; /* for each region's writers, and for adding a region */
    struct pm_region_state interval_starts[PM_API_GLOBAL + 1];
    /* Not in the page, since TALP's calls can stop and reset it, which the report must not show. */
    struct pm_region global;
    struct pm_page_set node;
} regions;

void pm_regions_start(struct pm_region_hooks hooks)
{
    regions.hooks = hooks;
    regions.global =
        (struct pm_region){.name = "Global", .states[0] = {.instances = 1, .depth = 1}};
}

void pm_regions_stop(int status)
{
    regions.status = status;
}

int pm_api_status(void)
{
    return PM_LOAD(regions.status);
}

/* Not a mutex, which would take a second atomic instruction to unlock. */
PM_INLINE bool try_lock(int index)
{
    return !atomic_exchange_explicit(&regions.locks[index], true, memory_order_acquire);
}

/* It sleeps rather than yields, so that a holder of a lower priority on the same core can run. */
static void lock(int index)
{
    for (int spins = 0, cancel_state; !try_lock(index);) {
        if (spins < SPINS) {
            spins++;
            continue;
        }
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
        nanosleep(&(struct timespec){.tv_nsec = 1000}, NULL);
        pthread_setcancelstate(cancel_state, NULL);
    }
}

PM_INLINE void unlock(int index)
{
    PM_STORE(regions.locks[index], false);
}

PM_INLINE struct pm_region *region_at(int index)
{
    if (PM_LIKELY((unsigned)index < PM_REGIONS))
        return &pm_rank.page->regions[index];
    return index == PM_API_GLOBAL ? &regions.global : NULL;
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

int pm_regions_add(const char *name)
{
    struct pm_page *page = pm_rank.page;

    if (pm_api_status() != POPMETER_OK)
        return POPMETER_ERR_FINALIZED;
    lock(NAMES_LOCK);
    const struct pm_region *known = pm_region_named(page, name, 0);
    int index = known ? (int)(known - page->regions) : (int)page->region_count;
    if (!known && index < PM_REGIONS) {
        memcpy(page->regions[index].name, name, strnlen(name, POPMETER_NAME_MAX));
        page->region_count = index + 1;
    }
    unlock(NAMES_LOCK);
    return index < PM_REGIONS ? index : POPMETER_ERR_LIMIT;
}

/* Reads again if the rank entered or left MPI meanwhile, since the reading could then be wrong by
 * as long as this thread was preempted. A rank that does so at every try makes short calls, so the
 * error that remains is small. */
static void read_totals(const struct pm_page *page, int64_t totals[PM_TOTALS])
{
    pm_check_unfinished_call();
    pm_checkpoint_outside_mpi();
    for (int tries = 0; tries < READ_TRIES; tries++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a rank with regions has a page */
        const pm_watch *watch = &page->lanes[pm_page_lead(page)].mpi;
        uint64_t before = *watch;
        pm_suspend_totals(page, pm_now(), totals);
        if (PM_LIKELY(*watch == before))
            break;
    }
}

__attribute__((noinline)) static int change(int index, enum pm_region_action action)
{
    struct pm_region *region = region_at(index);
    int64_t totals[PM_TOTALS];
    int code = pm_api_status();

    if (PM_UNLIKELY(code != POPMETER_OK || !region))
        return code != POPMETER_OK ? code : POPMETER_ERR_ARGUMENT;
    lock(index);
    read_totals(pm_rank.page, totals);
    uint32_t depth = pm_region_apply(region, action, totals);
    /* Keeps the version odd exactly while the region is open, for change_quickly. */
    if (region->version % 2 != (region->states[region->version % 2].depth > 0))
        pm_region_apply(region, PM_REGION_COPY, totals);
    bool outermost = depth == (action == PM_REGION_END);
    if (action == PM_REGION_RESET)
        regions.interval_starts[index] = (struct pm_region_state){0};
    else if (PM_UNLIKELY(regions.hooks.on_change) && outermost && index != PM_API_GLOBAL)
        regions.hooks.on_change(index, action == PM_REGION_BEGIN);
    unlock(index);
    return action == PM_REGION_END && depth == 0 ? POPMETER_ERR_NOT_OPEN : POPMETER_OK;
}

/* change() with the common case inlined: an outermost begin or end, outside MPI and any pause.
 * It knows in advance which of the two states it will write, so its stores wait for no load. */
PM_INLINE int change_quickly(int index, enum pm_region_action action)
{
    if (PM_UNLIKELY((unsigned)index >= PM_REGIONS || PM_LOAD(pm_rank.slow_path) ||
                    regions.hooks.on_change || !try_lock(index)))
        return change(index, action);
    struct pm_page *page = pm_rank.page;
    struct pm_region *region = &page->regions[index];
    const unsigned open = action == PM_REGION_END;
    uint64_t lead = page->lead, due = pm_suspend_due;
    const pm_watch *watch = &page->lanes[lead % PM_LANES].mpi;
    uint64_t mpi = *watch, now = pm_cycle_counter(), origin = page->elapsed;
    const struct pm_thread *t = popmeter_preload_thread;
    int64_t totals[PM_TOTALS] = {
        [PM_TOTAL_ELAPSED] = (int64_t)(now - origin / 2),
        [PM_TOTAL_USEFUL] = (int64_t)(now - origin / 2 - mpi / 2) - pm_lead_credit(lead),
        [PM_TOTAL_OMP_OFFERED] = (int64_t)page->omp_offered,
        [PM_TOTAL_OMP_WAITED] = (int64_t)page->omp_waited,
    };

    pm_activity_totals(&page->activity, totals);
    (void)PM_IN_REGISTER(region);
    if (PM_UNLIKELY(mpi % 2 || origin % 2 == 0 || now >= due || (t && now >= t->due) ||
                    *watch != mpi || PM_LOAD_OWN(region->version) % 2 != open ||
                    region->states[open].depth != open)) {
        unlock(index);
        return change(index, action);
    }
    pm_region_apply(region, action, totals);
    unlock(index);
    return POPMETER_OK;
}

int pm_regions_begin(int index)
{
    return change_quickly(index, PM_REGION_BEGIN);
}

int pm_regions_end(int index)
{
    return change_quickly(index, PM_REGION_END);
}

int pm_regions_reset(int index)
{
    return change(index, PM_REGION_RESET);
}

struct pm_region_state pm_region_now(const struct pm_page *page, const struct pm_region *region)
{
    struct pm_region_state state = {.instances = 1, .depth = 1};
    int64_t totals[PM_TOTALS];

    if (!region)
        read_totals(page, state.totals);
    /* If the region begins after the totals are read, it would come out too short: read again. */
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
    lock(index);
    struct pm_region_state state = pm_region_since(pm_region_now(pm_rank.page, region_at(index)),
                                                   &regions.interval_starts[index]);
    unlock(index);
    return state;
}

void pm_region_start_interval(int index)
{
    lock(index);
    regions.interval_starts[index] = pm_region_now(pm_rank.page, region_at(index));
    unlock(index);
}

/* Once is enough: pages are made before MPI_Init, which no rank leaves until all have entered. */
static void map_node(void)
{
    regions.hooks.map_pages(&regions.node);
}

int pm_node_pages(const struct pm_page *const **pages)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, map_node);
    *pages = regions.node.pages;
    return regions.node.count;
}

bool pm_node_is_complete(void)
{
    const struct pm_page *const *pages;
    int count = pm_node_pages(&pages), active = 0;

    for (int i = 0; i < count; i++)
        active += !pages[i]->passive;
    return active >= pm_rank.page->run.local_tasks;
}
