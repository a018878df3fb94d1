#include "lib/preload/route.h"

#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>

#include "lib/model/glibc.h"

/* Objects are numbered in the order in which they were loaded. */
struct search {
    const void *address; /* look for the object that holds this, */
    int number;          /* or, with no address, for this one */
    int seen;
    char *name;
};

static int startup_objects;

static bool holds(const struct dl_phdr_info *object, const void *address)
{
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            (uintptr_t)address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

static int visit(struct dl_phdr_info *object, size_t size, void *data)
{
    struct search *search = data;

    (void)size;
    if (search->address ? !holds(object, search->address) : search->seen != search->number) {
        search->seen++;
        return 0;
    }
    if (search->name)
        snprintf(search->name, PATH_MAX, "%s", object->dlpi_name);
    return 1;
}

/* INT_MAX if no object holds the address. */
static int object_number(const void *address)
{
    struct search search = {.address = address, .number = -1};
    return dl_iterate_phdr(visit, &search) ? search.seen : INT_MAX;
}

__attribute__((constructor)) static void count_startup_objects(void)
{
    struct search search = {.number = -1};
    dl_iterate_phdr(visit, &search);
    startup_objects = search.seen;
}

/* The name is copied out first: dlopen inside dl_iterate_phdr can deadlock. */
static bool open_found(struct search search, void **handle)
{
    char name[PATH_MAX];

    search.name = name;
    bool found = dl_iterate_phdr(visit, &search);
    *handle = found && *name ? dlopen(name, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    return found;
}

void *pm_open_object(const void *address)
{
    void *handle;
    open_found((struct search){.address = address, .number = -1}, &handle);
    return handle;
}

/* Looks in an object and its dependencies, and closes the handle. What stands before the preload
 * has seen the call already. */
static void *look_in(void *handle, const char *name)
{
    if (!handle)
        return NULL;
    void *found = dlsym(handle, name);
    dlclose(handle);
    return found && object_number(found) > object_number(&startup_objects) ? found : NULL;
}

static void *find(const char *name, const void *caller, bool *for_all)
{
    void *global = dlsym(RTLD_NEXT, name), *found = NULL, *handle;
    int definer = global ? object_number(global) : INT_MAX;

    *for_all = definer < startup_objects;
    /* An object that is older than the global definition was bound without it. */
    if (global && (*for_all || object_number(caller) >= definer))
        return global;
    if ((found = look_in(pm_open_object(caller), name)))
        return found;
    if (global)
        return global;
    /* After a tail call, or from a plugin that relies on its host, the caller tells nothing. */
    for (int i = 1; !found && open_found((struct search){.number = i}, &handle); i++)
        found = look_in(handle, name);
    return found;
}

void *pm_find_definition(const char *name, const void *caller, bool *for_all)
{
    void *found = find(name, caller, for_all);
    dlerror();
    return found;
}

enum { ROUTE_BITS = 12, PROBES = 16 };
static const uint64_t SETTLED = UINT64_MAX;

static struct route {
    _Atomic uint64_t key, era;
    void *_Atomic target;
} routes[1 << ROUTE_BITS];

static _Atomic uint64_t forgettings;

static int read_unloads(struct dl_phdr_info *object, size_t size, void *unloads)
{
    (void)size;
    *(uint64_t *)unloads = object->dlpi_subs;
    return 1;
}

static uint64_t current_era(void)
{
    uint64_t unloads = 0;
    dl_iterate_phdr(read_unloads, &unloads);
    return 1 + unloads + forgettings;
}

static struct route *route_of(unsigned entry, const void *caller, bool claim)
{
    uint64_t key = (uint64_t)(uintptr_t)caller << 16 | entry;
    uint64_t first = key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - ROUTE_BITS);

    for (int i = 0; i < PROBES; i++) {
        struct route *route = &routes[(first + i) % (1 << ROUTE_BITS)];
        uint64_t held = route->key;
        if (!held && !claim)
            break;
        if ((!held && atomic_compare_exchange_strong(&route->key, &held, key)) || held == key)
            return route;
    }
    return NULL;
}

void *pm_route_recall(unsigned entry, const void *caller)
{
    struct route *route = route_of(entry, caller, false);
    uint64_t era = route ? route->era : 0;
    return era && (era == SETTLED || era == current_era()) ? route->target : NULL;
}

void pm_route_remember(unsigned entry, const void *caller, void *target, bool settled)
{
    struct route *route = route_of(entry, caller, true);

    if (!route)
        return;
    if (settled)
        pm_open_object(caller);
    route->target = target;
    route->era = settled ? SETTLED : current_era();
}

void pm_route_forget(void)
{
    forgettings++;
}
