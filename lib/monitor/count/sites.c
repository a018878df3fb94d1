#include "lib/monitor/count/sites.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#include "lib/pages/image.h"
#include "lib/stack/cfi.h"

struct origin {
    uintptr_t address;
    struct pm_module_span span;
    char name[PM_PATH];
};

static int find_origin(struct dl_phdr_info *object, size_t size, void *data)
{
    struct origin *origin = data;
    const char *name = *object->dlpi_name ? object->dlpi_name : "/proc/self/exe";

    (void)size;
    if (!pm_module_contains(object, origin->address))
        return 0;
    origin->span = (struct pm_module_span){object->dlpi_addr, UINT64_MAX, 0};
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++) {
        if (part->p_type != PT_LOAD)
            continue;
        origin->span.start = pm_least(origin->span.start, object->dlpi_addr + part->p_vaddr);
        origin->span.end = object->dlpi_addr + part->p_vaddr + part->p_memsz; /* they are sorted */
    }
    return snprintf(origin->name, sizeof origin->name, "%s", name) < PM_PATH ? 1 : -1;
}

/* The index + 1 of the module of `origin`, or 0. */
static uint32_t module_number(struct pm_sites *sites, const struct origin *origin)
{
    const char *name = origin->name;
    struct pm_page *page = sites->page;
    char joined[2 * PATH_MAX], path[PATH_MAX];
    uint32_t index = 0;

    pthread_mutex_lock(&sites->lock);
    while (index < page->module_count && strcmp(sites->names[index], name) != 0)
        index++;
    if (index == page->module_count && index < PM_MODULES) {
        snprintf(joined, sizeof joined, "%s/%s", sites->start_dir, name);
        if ((realpath(name, path) || realpath(joined, path)) && strlen(path) < PM_PATH) {
            snprintf(page->modules[index], PM_PATH, "%s", path);
            pm_mark_if_in_image(page->modules[index], PM_PATH);
            snprintf(sites->names[index], PM_PATH, "%s", name);
            page->module_count++;
        }
    }
    uint32_t number = index < page->module_count ? index + 1 : 0;
    if (number)
        page->module_spans[index] = origin->span;
    pthread_mutex_unlock(&sites->lock);
    return number;
}

static bool serves_interpreter(const char *path)
{
    return strstr(path, "/mpi4py/") || strstr(path, "/libffi") || strstr(path, "/Rmpi/") ||
           strstr(path, "/pbdMPI/");
}

__attribute__((noinline)) static void locate(struct pm_sites *sites, struct pm_site *site,
                                             uint64_t key)
{
    struct origin origin = {.address = key / PM_CALLS_MAX};
    int cause = errno;

    if (dl_iterate_phdr(find_origin, &origin) > 0 &&
        origin.address - origin.span.load_address <= UINT32_MAX) {
        site->offset = origin.address - origin.span.load_address;
        site->module = module_number(sites, &origin);
        sites->interpreted[site - sites->page->sites] = serves_interpreter(origin.name);
    }
    errno = cause;
}

void pm_sites_start(struct pm_sites *sites, struct pm_page *page, const char *start_dir)
{
    struct origin program = {.address = getauxval(AT_ENTRY)};

    sites->page = page;
    sites->start_dir = start_dir;
    pthread_mutex_init(&sites->lock, NULL);
    /* The program's first call may be one that never ends. */
    if (dl_iterate_phdr(find_origin, &program) > 0)
        module_number(sites, &program);
}

unsigned pm_sites_find(struct pm_sites *sites, uint64_t key)
{
    struct pm_site *table = sites->page->sites;
    bool added = false;
    int slot = pm_hash_probe(table, sizeof *table, PM_SITES, pm_first_slot(key), key, &added);

    if (added)
        locate(sites, &table[slot], key);
    return slot >= 0 ? (unsigned)slot : PM_SITES + key % PM_CALLS_MAX;
}
