/* Resets the weak references that the loader has bound to the preload's MPI and OpenMP names and
 * would otherwise have left null. Programs take them as a sign that the library is loaded. */
#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#include "lib/preload/object.h"
#include "lib/preload/preload.h"
#include "lib/preload/route.h"
#include "lib/preload/scope.h"
#include "lib/preload/slot.h"

static void reset_if_only_ours(const struct dl_phdr_info *info, const ElfW(Rela) * relocation,
                               const char *name)
{
    void *slot = (void *)(info->dlpi_addr + relocation->r_offset);
    uintptr_t value;

    memcpy(&value, slot, sizeof value);
    if (!pm_is_preload_code((const void *)(value - relocation->r_addend)))
        return;
    int cause = errno;
    if (pm_only_preload_defines(name, PM_SCOPE_DEFAULT, slot))
        pm_slot_write(info, slot, relocation->r_addend);
    dlerror();
    errno = cause;
}

static void reset_references(const struct dl_phdr_info *info)
{
    struct pm_object object = pm_object_of(info);
    const ElfW(Rela) *relocations = pm_object_table(&object, DT_RELA);
    const ElfW(Sym) *symbols = pm_object_table(&object, DT_SYMTAB);
    const char *strings = pm_object_table(&object, DT_STRTAB);
    size_t count = relocations ? pm_object_value(&object, DT_RELASZ) / sizeof *relocations : 0;

    /* The first DT_RELACOUNT have no symbol, and are most of them. */
    for (size_t i = pm_object_value(&object, DT_RELACOUNT); i < count; i++) {
        unsigned type = ELF64_R_TYPE(relocations[i].r_info);
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];

        if ((type == PM_SLOT_IN_GOT || type == PM_SLOT_IN_DATA) && symbol->st_shndx == SHN_UNDEF &&
            ELF64_ST_BIND(symbol->st_info) == STB_WEAK &&
            pm_is_wrapped_name(strings + symbol->st_name))
            reset_if_only_ours(info, &relocations[i], strings + symbol->st_name);
    }
}

/* Whether the objects' _init functions come here. */
static _Atomic bool is_hooked;

/* glibc's crti.o gives every object an _init that calls this function if any object defines it. So
 * it runs between an object's relocation and its constructors, also under dlopen. It is meant for
 * gprof, whose definition is in the executable and is not displaced by this one. */
PM_EXPORT void __gmon_start__(void);
void __gmon_start__(void)
{
    struct dl_phdr_info object;

    is_hooked = true;
    pm_count_startup_objects();
    if (pm_object_at(__builtin_return_address(0), &object))
        reset_references(&object);
}

/* An executable that is built for gprof calls its own __gmon_start__, and so do its libraries if it
 * exports that. */
__attribute__((constructor)) static void reset_startup_objects(void)
{
    struct dl_phdr_info object;

    pm_count_startup_objects();
    for (int i = 0; i < (is_hooked ? 1 : pm_startup_objects()); i++)
        if (pm_object_by_number(i, &object))
            reset_references(&object);
}
