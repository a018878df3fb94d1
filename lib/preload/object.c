/* The formats are those of the System V ABI, chapter 5, and GNU's hash table. */
#include "lib/preload/object.h"

#include <string.h>

struct pm_object pm_object_of(const struct dl_phdr_info *info)
{
    struct pm_object object = {info->dlpi_addr, info->dlpi_name, NULL};

    for (int i = 0; i < info->dlpi_phnum; i++)
        if (info->dlpi_phdr[i].p_type == PT_DYNAMIC)
            object.dynamic = (const void *)(object.base + info->dlpi_phdr[i].p_vaddr);
    return object;
}

const ElfW(Phdr) *
    pm_segment_at(const struct dl_phdr_info *info, unsigned type, const void *address)
{
    for (int i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];

        if (segment->p_type == type &&
            (uintptr_t)address - info->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return segment;
    }
    return NULL;
}

uintptr_t pm_object_value(const struct pm_object *object, int64_t tag)
{
    for (const ElfW(Dyn) *entry = object->dynamic; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* glibc adds the base to these entries itself, unless the section is read-only. */
const void *pm_object_table(const struct pm_object *object, int64_t tag)
{
    uintptr_t address = pm_object_value(object, tag);

    return (const void *)(address && address < object->base ? object->base + address : address);
}

static bool is_definition(const struct pm_object *object, uint32_t index, const char *name)
{
    const ElfW(Sym) *symbols = pm_object_table(object, DT_SYMTAB);
    const char *strings = pm_object_table(object, DT_STRTAB);

    return symbols[index].st_shndx != SHN_UNDEF &&
           strcmp(strings + symbols[index].st_name, name) == 0;
}

static bool is_in_gnu_table(const struct pm_object *object, const uint32_t *table, const char *name)
{
    uint32_t bucket_count = table[0], first_symbol = table[1], filter_words = table[2], hash = 5381;
    const uint32_t *buckets = table + 4 + filter_words * (sizeof(ElfW(Addr)) / sizeof *table);
    const uint32_t *hashes = buckets + bucket_count;

    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
        if (is_definition(object, index, name))
            return true;
        if (hashes[index - first_symbol] & 1) /* the last of its bucket */
            break;
    }
    return false;
}

bool pm_object_defines(const struct pm_object *object, const char *name)
{
    const uint32_t *gnu_table = pm_object_table(object, DT_GNU_HASH);
    const uint32_t *old_table = pm_object_table(object, DT_HASH);

    if (gnu_table)
        return is_in_gnu_table(object, gnu_table, name);
    /* The second word of the older table is the number of symbols. */
    for (uint32_t index = 1; old_table && index < old_table[1]; index++)
        if (is_definition(object, index, name))
            return true;
    return false;
}

static bool is_named(const struct pm_object *library, const char *name)
{
    const char *strings = pm_object_table(library, DT_STRTAB);
    uintptr_t soname = pm_object_value(library, DT_SONAME);

    return strcmp(basename(library->path), basename(name)) == 0 ||
           (soname && strcmp(strings + soname, name) == 0);
}

bool pm_object_needs(const struct pm_object *object, const struct pm_object *library)
{
    const char *strings = pm_object_table(object, DT_STRTAB);

    for (const ElfW(Dyn) *entry = object->dynamic; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED && is_named(library, strings + entry->d_un.d_val))
            return true;
    return false;
}
