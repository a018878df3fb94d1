#include "lib/preload/rebind.h"

#include <dlfcn.h>
#include <string.h>

#include "lib/model/hash.h"
#include "lib/preload/object.h"
#include "lib/preload/route.h"
#include "lib/preload/slot.h"

struct sweep {
    const struct pm_binding *binding;
    bool suits_caller;        /* the definition lasts as long as the caller's object */
    bool suits_dependents;    /* no other definition is global, and so comes before their own */
    unsigned long long loads; /* the loader's count of objects that are known to be relocated */
};

struct dependencies {
    const struct pm_binding *binding;
    struct pm_object user;
    bool has_definition, has_rival;
};

static int note_dependency(struct dl_phdr_info *info, size_t size, void *data)
{
    struct dependencies *found = data;
    struct pm_object library = pm_object_of(info);

    (void)size;
    if (library.dynamic != found->user.dynamic && !pm_object_needs(&found->user, &library))
        return 0;
    if (pm_segment_at(info, PT_LOAD, found->binding->definition))
        found->has_definition = true;
    else if (pm_object_defines(&library, found->binding->name))
        found->has_rival = true;
    return 0;
}

/* The loader is asked only about the caller's object: opening another could run its constructors
 * out of turn. Such an object has to hold the definition or name the library that does. */
static bool suits(const struct sweep *sweep, const struct dl_phdr_info *info)
{
    struct dependencies found = {sweep->binding, pm_object_of(info), false, false};

    if (pm_segment_at(info, PT_LOAD, sweep->binding->caller))
        return sweep->suits_caller;
    if (!sweep->suits_dependents)
        return false;
    dl_iterate_phdr(note_dependency, &found);
    return found.has_definition && !found.has_rival;
}

/* A program may compare a function's address with one that it took earlier. Refusals are kept, so
 * that the code is not read again for each call site; one that is out of date only costs time. */
static bool may_change_got_slot(const struct dl_phdr_info *info, const void *slot)
{
    enum { REFUSALS = 256 };
    static _Atomic uint64_t refused[REFUSALS];
    uint64_t key = (uintptr_t)slot;
    unsigned first = pm_hash_index(key, REFUSALS);
    bool added;

    if (pm_hash_probe(refused, sizeof *refused, REFUSALS, first, key, NULL) >= 0)
        return false;
    if (pm_slot_is_only_called(info, slot))
        return true;
    pm_hash_probe(refused, sizeof *refused, REFUSALS, first, key, &added);
    return false;
}

/* A slot that does not lead to the preload is not bound yet, or belongs to another tool. */
static void rebind_slots(const struct sweep *sweep, const struct dl_phdr_info *info,
                         const ElfW(Rela) * relocations, size_t first, size_t bytes)
{
    struct pm_object object = pm_object_of(info);
    const ElfW(Sym) *symbols = pm_object_table(&object, DT_SYMTAB);
    const char *strings = pm_object_table(&object, DT_STRTAB);

    for (size_t i = first; relocations && i < bytes / sizeof *relocations; i++) {
        unsigned type = ELF64_R_TYPE(relocations[i].r_info);
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
        void **slot = (void **)(object.base + relocations[i].r_offset);

        if ((type == PM_SLOT_IN_PLT || type == PM_SLOT_IN_GOT) && !relocations[i].r_addend &&
            pm_is_preload_code(__atomic_load_n(slot, __ATOMIC_RELAXED)) &&
            strcmp(strings + symbol->st_name, sweep->binding->name) == 0 && suits(sweep, info) &&
            (type == PM_SLOT_IN_PLT || may_change_got_slot(info, slot)))
            pm_slot_write(info, slot, (uintptr_t)sweep->binding->target);
    }
}

/* Runs inside dl_iterate_phdr, whose lock keeps the object loaded and lets only one thread at a
 * time change the protection of pages. */
static int rebind_object(struct dl_phdr_info *info, size_t size, void *data)
{
    const struct sweep *sweep = data;
    struct pm_object object = pm_object_of(info);

    (void)size;
    if (info->dlpi_adds != sweep->loads)
        return 1;
    rebind_slots(sweep, info, pm_object_table(&object, DT_JMPREL), 0,
                 pm_object_value(&object, DT_PLTRELSZ));
    /* The first DT_RELACOUNT have no symbol, and are most of them. */
    rebind_slots(sweep, info, pm_object_table(&object, DT_RELA),
                 pm_object_value(&object, DT_RELACOUNT), pm_object_value(&object, DT_RELASZ));
    return 0;
}

static int read_loads(struct dl_phdr_info *info, size_t size, void *loads)
{
    (void)size;
    *(unsigned long long *)loads = info->dlpi_adds;
    return 1;
}

void pm_rebind(const struct pm_binding *binding)
{
    enum { ATTEMPTS = 3 };
    struct sweep sweep = {.binding = binding};

    sweep.suits_caller = binding->stays_loaded ||
                         pm_own_definition(binding->name, binding->caller) == binding->definition;
    /* An object is listed while another thread's dlopen still relocates it. dlsym waits for that
     * dlopen to end, so the objects are complete unless more have come since. */
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        dl_iterate_phdr(read_loads, &sweep.loads);
        void *global = dlsym(RTLD_NEXT, binding->name);

        sweep.suits_dependents = !global || global == binding->definition;
        if (dl_iterate_phdr(rebind_object, &sweep) == 0)
            break;
    }
    dlerror();
}
