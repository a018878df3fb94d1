/* The table of call sites, which all threads share, and the files that the sites lie in. */
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/monitor/timing.h"

enum { PROBES = 32 };

struct origin {
    uintptr_t address, offset;
    char name[PM_PATH];
};

static int find_origin(struct dl_phdr_info *object, size_t size, void *data)
{
    struct origin *origin = data;
    uintptr_t offset = origin->address - object->dlpi_addr;

    (void)size;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || offset - segment->p_vaddr >= segment->p_memsz)
            continue;
        const char *name = *object->dlpi_name ? object->dlpi_name : "/proc/self/exe";
        origin->offset = offset;
        return snprintf(origin->name, sizeof origin->name, "%s", name) < PM_PATH ? 1 : -1;
    }
    return 0;
}

/* The index + 1 of the module that the loader knows as `name`, or 0. */
static uint32_t module_number(const char *name)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static char names[PM_MODULES][PM_PATH];
    struct pm_page *page = pm_rank.page;
    char joined[2 * PATH_MAX], path[PATH_MAX];
    uint32_t index = 0;

    pthread_mutex_lock(&lock);
    while (index < page->module_count && strcmp(names[index], name) != 0)
        index++;
    if (index == page->module_count && index < PM_MODULES) {
        snprintf(joined, sizeof joined, "%s/%s", pm_rank.preload->start_dir, name);
        if ((realpath(name, path) || realpath(joined, path)) && strlen(path) < PM_PATH) {
            snprintf(page->modules[index], PM_PATH, "%s", path);
            snprintf(names[index], PM_PATH, "%s", name);
            page->module_count++;
        }
    }
    uint32_t number = index < page->module_count ? index + 1 : 0;
    pthread_mutex_unlock(&lock);
    return number;
}

__attribute__((noinline)) static void locate(struct pm_site *site, uint64_t key)
{
    struct origin origin = {.address = key / PM_CALLS_MAX};
    int cause = errno;

    if (dl_iterate_phdr(find_origin, &origin) > 0 && origin.offset <= UINT32_MAX) {
        site->offset = origin.offset;
        site->module = module_number(origin.name);
    }
    errno = cause;
}

unsigned pm_find_site(uint64_t key)
{
    unsigned first = pm_first_slot(key);

    for (unsigned i = 0; i < PROBES; i++) {
        unsigned slot = (first + i * (i + 1) / 2) % PM_SITES;
        struct pm_site *site = &pm_rank.page->sites[slot];
        uint64_t held = PM_LOAD(site->key);
        if (!held && atomic_compare_exchange_strong(&site->key, &held, key)) {
            locate(site, key);
            return slot;
        }
        if (held == key)
            return slot;
    }
    return PM_SITES + key % PM_CALLS_MAX;
}
