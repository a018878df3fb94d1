#include "lib/preload/scope.h"

#include <dlfcn.h>
#include <stddef.h>

#include "lib/glibc/versions.h"
#include "lib/preload/object.h"
#include "lib/preload/route.h"

/* The loaded objects, in the order in which they were loaded. */
struct list {
    struct entry {
        struct pm_object object;
        enum { OUTSIDE, PENDING, DONE } state; /* with regard to the scope */
    } * entries;
    int count, caller, preload; /* the last two are indices, or -1 */
};

struct lookup {
    const char *name;
    enum pm_scope scope;
    const void *caller;
    struct list list;
    bool result;
};

static int add_object(struct dl_phdr_info *info, size_t size, void *data)
{
    struct lookup *lookup = data;
    struct list *list = &lookup->list;

    (void)size;
    if (pm_segment_at(info, PT_LOAD, lookup->caller))
        list->caller = list->count;
    if (pm_segment_at(info, PT_LOAD, _DYNAMIC))
        list->preload = list->count;
    if (list->entries)
        list->entries[list->count] = (struct entry){pm_object_of(info), OUTSIDE};
    list->count++;
    return 0;
}

/* Adds all that depend on the scope's objects, or all that they depend on. */
static void extend(struct list *list, bool to_dependents)
{
    struct entry *entries = list->entries;

    for (int i = 0; i < list->count; i++)
        if (entries[i].state == DONE)
            entries[i].state = PENDING;
    for (int i = 0; i < list->count; i++) {
        if (entries[i].state != PENDING)
            continue;
        entries[i].state = DONE;
        for (int j = 0; j < list->count; j++)
            if (entries[j].state == OUTSIDE &&
                pm_object_needs(&entries[to_dependents ? j : i].object,
                                &entries[to_dependents ? i : j].object))
                entries[j].state = PENDING;
        i = -1;
    }
}

/* Whether an object from `first` on, other than the preload, defines the name. */
static bool is_defined(const struct list *list, const char *name, int first, int end, bool in_scope)
{
    for (int i = first; i < end; i++)
        if (i != list->preload && (!in_scope || list->entries[i].state != OUTSIDE) &&
            pm_object_defines(&list->entries[i].object, name))
            return true;
    return false;
}

/* An object that came with dlopen also sees all that was opened with it: the dependencies of every
 * object that depends on it. */
static bool is_defined_locally(struct list *list, const char *name)
{
    if (list->caller < pm_startup_objects() || !is_defined(list, name, 0, list->count, false))
        return false;
    list->entries[list->caller].state = PENDING;
    extend(list, true);
    extend(list, false);
    return is_defined(list, name, 0, list->count, true);
}

static bool is_only_in_preload(struct lookup *lookup)
{
    struct list *list = &lookup->list;
    int first = lookup->scope == PM_SCOPE_NEXT ? list->caller + 1 : 0;

    if (first > list->preload ||
        !pm_object_defines(&list->entries[list->preload].object, lookup->name) ||
        is_defined(list, lookup->name, first, list->preload, false))
        return false;
    return lookup->scope != PM_SCOPE_DEFAULT || !is_defined_locally(list, lookup->name);
}

/* Runs inside dl_iterate_phdr, whose lock is recursive and keeps the list of objects as it is. */
static int run_lookup(struct dl_phdr_info *unused, size_t size, void *data)
{
    struct lookup *lookup = data;

    (void)unused, (void)size;
    dl_iterate_phdr(add_object, lookup);
    struct entry entries[lookup->list.count];
    lookup->list = (struct list){entries, 0, -1, -1};
    dl_iterate_phdr(add_object, lookup);
    lookup->result = is_only_in_preload(lookup);
    lookup->list.entries = NULL;
    return 1;
}

/* dlvsym passes over definitions without a version, so it finds glibc's. That one finds the next,
 * which may be another tool's. */
pm_dlsym_function *pm_next_dlsym(void)
{
    static pm_dlsym_function *_Atomic next;

    if (!next) {
        pm_dlsym_function *glibc = dlvsym(RTLD_NEXT, "dlsym", PM_FIRST_GLIBC);
        next = glibc(RTLD_NEXT, "dlsym");
    }
    return next;
}

bool pm_only_preload_defines(const char *name, enum pm_scope scope, const void *caller)
{
    struct lookup lookup = {.name = name, .scope = scope, .caller = caller};

    /* Only the loader knows which of the later objects are global. */
    if (!pm_next_dlsym()(RTLD_NEXT, name))
        dl_iterate_phdr(run_lookup, &lookup);
    return lookup.result;
}
