#include "lib/model/choice.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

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

void pm_remove_preload(char *list)
{
    char *end = list;

    for (const char *item = list; *item;) {
        size_t length = strcspn(item, ": ");
        const char *next = item + length + (item[length] != 0);

        if (length && !memmem(item, length, PM_PRELOAD_FILE, strlen(PM_PRELOAD_FILE))) {
            if (end > list)
                *end++ = ':';
            end = (char *)memmove(end, item, length) + length;
        }
        item = next;
    }
    *end = 0;
}

/* Not if it belongs to another MPI beneath this one, as with a library that translates an ABI. */
static bool has_own_symbol(void *library, const char *name)
{
    void *symbol = dlsym(library, name);
    Dl_info where;
    void *holder =
        symbol && dladdr(symbol, &where) ? dlopen(where.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;

    if (!holder)
        return false;
    void *init = dlsym(holder, "PMPI_Init");
    dlclose(holder);
    return !init || init == dlsym(library, "PMPI_Init");
}

/* The standard lets this be asked at any time. A library of another ABI answers -1. */
static bool has_standard_abi(void *library)
{
    int (*get_version)(int *major, int *minor) = dlsym(library, "PMPI_Abi_get_version");
    int major = -1, minor;

    return get_version && has_own_symbol(library, "PMPI_Abi_get_version") &&
           get_version(&major, &minor) == 0 && major == 1;
}

/* Vendors rename the file, so an ABI is known by a symbol that its mpi.h makes programs use. */
const char *pm_mpi_abi(void *library)
{
    if (has_standard_abi(library))
        return "abi";
    if (has_own_symbol(library, "ompi_mpi_comm_world"))
        return "openmpi";
    return has_own_symbol(library, "MPIR_Dup_fn") ? "mpich" : NULL;
}
