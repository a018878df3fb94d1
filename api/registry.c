#include "api/registry.h"

#include <pthread.h>
#include <string.h>

#include "lib/model/hash.h"

/* These exist only in a process that has the preload. */
#define FROM_PRELOAD __attribute__((weak, visibility("default")))
FROM_PRELOAD const void *popmeter_preload_api(void);
FROM_PRELOAD void popmeter_preload_on_start(void (*callback)(void));
FROM_PRELOAD int popmeter_preload_enabled(void);

enum { BUCKETS = 2 * POPMETER_REGIONS_MAX };

popmeter_region_t pm_global_region = {.index = PM_API_GLOBAL, .name = "Global"};
const struct pm_api *_Atomic pm_linked_api;
static atomic_bool expected; /* a monitor is to start at MPI_Init */

/* Buckets are only ever filled, so a known name is found without the lock. */
static popmeter_region_t *_Atomic buckets[BUCKETS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static popmeter_region_t regions[POPMETER_REGIONS_MAX];
static int region_count;
static uint64_t early_bad_names, early_past_limit;

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void drop_lock(void)
{
    pthread_mutex_unlock(&lock);
}

static void add_to_monitor(const struct pm_api *api, popmeter_region_t *region)
{
    int index = api->add(region->name);
    region->index = index < 0 ? PM_API_NO_REGION : index;
}

/* Runs as MPI_Init returns, and hands the monitor what has happened until then. */
static void link_monitor(void)
{
    const struct pm_api *api = popmeter_preload_api();

    take_lock();
    if (api && !pm_linked()) {
        api->attach();
        for (popmeter_region_t *region = regions; region < regions + region_count; region++) {
            add_to_monitor(api, region);
            for (; region->early_depth > 0; region->early_depth--)
                api->begin(region->index);
        }
        api->refused(POPMETER_ERR_NAME, early_bad_names);
        api->refused(POPMETER_ERR_LIMIT, early_past_limit);
        pm_linked_api = api;
    }
    expected = api != NULL;
    drop_lock();
}

__attribute__((constructor)) static void look_for_monitor(void)
{
    pthread_atfork(take_lock, drop_lock, drop_lock);
    if (!popmeter_preload_api)
        return;
    expected = popmeter_preload_enabled();
    popmeter_preload_on_start(link_monitor);
    if (popmeter_preload_api())
        link_monitor();
}

int popmeter_status(void)
{
    const struct pm_api *api = pm_linked();
    return api ? api->status() : expected ? POPMETER_ERR_TOO_EARLY : POPMETER_OFF;
}

/* Well-formed UTF-8 by RFC 3629, without a zero. The C library's decoders follow the locale. */
static bool is_text(const unsigned char *byte, size_t length)
{
    static const uint32_t least[] = {1, 0x80, 0x800, 0x10000};

    for (const unsigned char *end = byte + length; byte < end;) {
        uint32_t code = *byte++;
        int more = code < 0x80 ? 0 : code < 0xe0 ? 1 : code < 0xf0 ? 2 : 3;

        if ((code & 0xc0) == 0x80 || code > 0xf4 || end - byte < more)
            return false;
        if (more)
            code &= 0x3f >> more;
        for (int i = 0; i < more; i++, byte++) {
            if ((*byte & 0xc0) != 0x80)
                return false;
            code = code << 6 | (*byte & 0x3f);
        }
        if (code < least[more] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
            return false;
    }
    return true;
}

static bool has_name(const popmeter_region_t *region, const char *name, size_t length)
{
    return memcmp(region->name, name, length) == 0 && region->name[length] == 0 &&
           region->name[length - 1] != 0;
}

/* The region of that name, or NULL and the bucket in which it belongs. */
static popmeter_region_t *find(const char *name, size_t length, unsigned *bucket)
{
    popmeter_region_t *region;

    if (has_name(&pm_global_region, name, length))
        return &pm_global_region;
    *bucket = pm_hash_text(0, name, length) % BUCKETS;
    while ((region = buckets[*bucket]) && !has_name(region, name, length))
        *bucket = (*bucket + 1) % BUCKETS;
    return region;
}

/* The caller holds the lock. */
static int find_or_add(const char *name, size_t length, popmeter_region_t **region)
{
    unsigned bucket;

    if (length == 0 || length > POPMETER_NAME_MAX || !is_text((const void *)name, length))
        return POPMETER_ERR_NAME;
    if ((*region = find(name, length, &bucket)))
        return POPMETER_OK;
    if (region_count == POPMETER_REGIONS_MAX)
        return POPMETER_ERR_LIMIT;
    *region = &regions[region_count++];
    memcpy((*region)->name, name, length);
    if (pm_linked())
        add_to_monitor(pm_linked(), *region);
    buckets[bucket] = *region;
    return POPMETER_OK;
}

int popmeter_region_get(const char *name, size_t length, popmeter_region_t **region)
{
    unsigned bucket;

    if (region)
        *region = NULL;
    if (!region || !name)
        return POPMETER_ERR_ARGUMENT;
    if (length > 0 && length <= POPMETER_NAME_MAX && (*region = find(name, length, &bucket)))
        return POPMETER_OK;

    take_lock();
    int code = find_or_add(name, length, region);
    if (code != POPMETER_OK && pm_linked())
        pm_linked()->refused(code, 1);
    else if (code != POPMETER_OK)
        ++*(code == POPMETER_ERR_NAME ? &early_bad_names : &early_past_limit);
    drop_lock();
    return code;
}

popmeter_region_t *popmeter_region(const char *name)
{
    popmeter_region_t *region;

    popmeter_region_get(name, name ? strnlen(name, POPMETER_NAME_MAX + 1) : 0, &region);
    return region;
}

int pm_region_number(const popmeter_region_t *region)
{
    return region - regions;
}

static int change_early(popmeter_region_t *region, enum pm_change change)
{
    if (change == PM_END && region->early_depth == 0)
        return POPMETER_ERR_NOT_OPEN;
    region->early_depth += (change == PM_BEGIN) - (change == PM_END);
    return POPMETER_OK;
}

int pm_region_change(popmeter_region_t *region, enum pm_change change)
{
    const struct pm_api *api = pm_linked();
    int code = POPMETER_OK;

    if (!region)
        return popmeter_status() == POPMETER_OFF ? POPMETER_OFF : POPMETER_ERR_ARGUMENT;
    if (!api) {
        if (!expected)
            return POPMETER_OFF;
        take_lock();
        if (!(api = pm_linked()))
            code = change_early(region, change);
        drop_lock();
    }
    if (!api)
        return code;
    return (change == PM_BEGIN ? api->begin
            : change == PM_END ? api->end
                               : api->reset)(region->index);
}
