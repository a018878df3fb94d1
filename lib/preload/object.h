/* Reads the tables of a loaded object, without the loader: opening an object by its name can run
 * its constructors out of turn. The object must stay loaded meanwhile. */
#ifndef PM_OBJECT_H
#define PM_OBJECT_H

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

struct pm_object {
    uintptr_t base;
    const char *path;
    const ElfW(Dyn) * dynamic; /* NULL if it has none */
};

struct pm_object pm_object_of(const struct dl_phdr_info *info);

/* The segment of this type that holds `address`, or NULL. */
const ElfW(Phdr) *
    pm_segment_at(const struct dl_phdr_info *info, unsigned type, const void *address);

/* An entry of the dynamic section, as a number or as a pointer; 0 if there is none. */
uintptr_t pm_object_value(const struct pm_object *object, int64_t tag);
const void *pm_object_table(const struct pm_object *object, int64_t tag);

bool pm_object_defines(const struct pm_object *object, const char *name);

/* Whether `object` names `library` as a direct dependency. Folders are not compared, since one file
 * can have many paths. */
bool pm_object_needs(const struct pm_object *object, const struct pm_object *library);

/* Whether an address lies in the preload's own code. */
static inline bool pm_is_preload_code(const void *address)
{
    extern const char __ehdr_start[] __attribute__((visibility("hidden")));

    return (uintptr_t)address >= (uintptr_t)__ehdr_start &&
           (uintptr_t)address < (uintptr_t)_DYNAMIC;
}

#endif
