#include "lib/preload/route.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>

#include "lib/model/hash.h"
#include "lib/preload/object.h"

struct search {
    const void *address; /* look for the object that holds this, */
    int number;          /* or, with no address, for this one */
    int seen;
    char *name;
    struct dl_phdr_info *object;
};

static int startup_objects;

static int visit(struct dl_phdr_info *object, size_t size, void *data)
{
    struct search *search = data;

    (void)size;
    if (search->address ? !pm_segment_at(object, PT_LOAD, search->address)
                        : search->seen != search->number) {
        search->seen++;
        return 0;
    }
    if (search->name)
        snprintf(search->name, PATH_MAX, "%s", object->dlpi_name);
    if (search->object)
        *search->object = (struct dl_phdr_info){.dlpi_addr = object->dlpi_addr,
                                                .dlpi_name = object->dlpi_name,
                                                .dlpi_phdr = object->dlpi_phdr,
                                                .dlpi_phnum = object->dlpi_phnum};
    return 1;
}

bool pm_object_at(const void *address, struct dl_phdr_info *object)
{
    return dl_iterate_phdr(visit, &(struct search){.address = address, .object = object});
}

bool pm_object_by_number(int number, struct dl_phdr_info *object)
{
    return dl_iterate_phdr(visit, &(struct search){.number = number, .object = object});
}

/* INT_MAX if no object holds the address. */
static int object_number(const void *address)
{
    struct search search = {.address = address, .number = -1};
    return dl_iterate_phdr(visit, &search) ? search.seen : INT_MAX;
}

__attribute__((constructor)) void pm_count_startup_objects(void)
{
    struct search search = {.number = -1};

    if (startup_objects)
        return;
    dl_iterate_phdr(visit, &search);
    startup_objects = search.seen;
}

int pm_startup_objects(void)
{
    return startup_objects;
}

bool pm_is_startup_code(const void *address)
{
    return object_number(address) < startup_objects;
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

/* Looks in an object and its dependencies, and closes the handle. A definition that was loaded
 * before the preload is ignored: the call has already passed through it. */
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
    /* After a tail call, or from a plugin that uses its host's libraries: try every object. */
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

void *pm_own_definition(const char *name, const void *address)
{
    void *found = look_in(pm_open_object(address), name);
    dlerror();
    return found;
}

/* Whether a definition is in the set of those that are kept loaded. With `add`, puts it there. */
static bool is_in_kept(const void *definition, bool add)
{
    enum { KEPT = 1024 };
    static _Atomic uint64_t kept[KEPT];
    uint64_t key = (uintptr_t)definition;
    bool added;

    return pm_hash_probe(kept, sizeof *kept, KEPT, pm_hash_index(key, KEPT), key,
                         add ? &added : NULL) >= 0;
}

void pm_keep_definition(const char *name, const void *caller)
{
    if (!pm_is_startup_code(caller) || !pm_is_preload_code(dlsym(RTLD_DEFAULT, name)))
        return;
    void *global = dlsym(RTLD_NEXT, name);

    if (global && !pm_is_startup_code(global) && !pm_is_kept(global) && pm_open_object(global))
        is_in_kept(global, true);
}

bool pm_is_kept(const void *definition)
{
    return is_in_kept(definition, false);
}

enum { ROUTES = 4096 };
static const uint64_t PERMANENT = UINT64_MAX;

/* An entry is valid if its generation is PERMANENT or the current one. */
static struct route {
    _Atomic uint64_t key, generation;
    void *_Atomic target;
} routes[ROUTES];

static _Atomic uint64_t invalidations;

static int read_unloads(struct dl_phdr_info *object, size_t size, void *unloads)
{
    (void)size;
    *(uint64_t *)unloads = object->dlpi_subs;
    return 1;
}

static uint64_t current_generation(void)
{
    uint64_t unloads = 0;
    dl_iterate_phdr(read_unloads, &unloads);
    return 1 + unloads + invalidations;
}

static struct route *route_of(unsigned entry, const void *caller, bool claim)
{
    uint64_t key = (uint64_t)(uintptr_t)caller << 16 | entry;
    bool added;
    int index = pm_hash_probe(routes, sizeof *routes, ROUTES, pm_hash_index(key, ROUTES), key,
                              claim ? &added : NULL);

    return index < 0 ? NULL : &routes[index];
}

void *pm_route_recall(unsigned entry, const void *caller)
{
    struct route *route = route_of(entry, caller, false);
    uint64_t generation = route ? route->generation : 0;
    return generation && (generation == PERMANENT || generation == current_generation())
               ? route->target
               : NULL;
}

bool pm_route_remember(unsigned entry, const void *caller, void *target, bool permanent)
{
    struct route *route = route_of(entry, caller, true);

    if (!route)
        return false;
    if (permanent)
        pm_open_object(caller);
    route->target = target;
    route->generation = permanent ? PERMANENT : current_generation();
    return true;
}

void pm_route_invalidate(void)
{
    invalidations++;
}
