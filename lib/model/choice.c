#include "lib/model/choice.h"

#include <fnmatch.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

#include "lib/model/glibc.h"

static const char BLANKS[] = " \t\r\n";

/* Copies the first item of a comma-separated list, without blanks around it. Returns the rest. */
static const char *take_item(const char *list, char *item, size_t size)
{
    list += strspn(list, BLANKS);
    size_t length = strcspn(list, ",");
    const char *rest = list + length + (list[length] == ',');

    while (length > 0 && strchr(BLANKS, list[length - 1]))
        length--;
    snprintf(item, size, "%.*s", (int)length, list);
    return rest;
}

bool pm_switch_is_on(const char *value, bool fallback)
{
    static const char words[][6] = {"off", "on", "no", "yes", "false", "true", "0", "1"};
    char word[8];

    if (!value)
        return fallback;
    take_item(value, word, sizeof word);
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (strcasecmp(word, words[i]) == 0)
            return i % 2;
    return fallback;
}

bool pm_is_excluded(const char *patterns, const char *path)
{
    char pattern[1024];

    while (patterns && *patterns) {
        patterns = take_item(patterns, pattern, sizeof pattern);
        if (*pattern && fnmatch(pattern, strchr(pattern, '/') ? path : basename(path), 0) == 0)
            return true;
    }
    return false;
}

static bool has_soversion(void *library, const char *ending)
{
    struct link_map *map;
    const char *strings = NULL;
    ElfW(Xword) name = 0;

    if (dlinfo(library, RTLD_DI_LINKMAP, &map) != 0)
        return false;
    for (const ElfW(Dyn) *entry = map->l_ld; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_SONAME)
            name = entry->d_un.d_val;
        /* The loader relocates this address only where the section is writable. */
        if (entry->d_tag == DT_STRTAB)
            strings = (const char *)(entry->d_un.d_ptr +
                                     (entry->d_un.d_ptr < map->l_addr ? map->l_addr : 0));
    }
    const char *version = strings ? strstr(strings + name, ".so.") : NULL;
    return version && strcmp(version, ending) == 0;
}

/* Each symbol is one that the ABI's own mpi.h refers to. The version tells it from older ABIs of
 * the same family, and from the MPI 5 standard ABI that both can also be built with. */
const char *pm_mpi_abi(void *library)
{
    if (dlsym(library, "ompi_mpi_comm_world"))
        return has_soversion(library, ".so.40") ? "openmpi" : NULL;
    if (dlsym(library, "MPIR_Dup_fn"))
        return has_soversion(library, ".so.12") ? "mpich" : NULL;
    return NULL;
}
