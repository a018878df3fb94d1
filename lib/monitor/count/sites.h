/* The page's table of call sites, which all threads share, and the files that the sites lie in. */
#ifndef PM_SITES_H
#define PM_SITES_H

#include <pthread.h>

#include "lib/monitor/count/lane.h"

struct pm_sites {
    struct pm_page *page;
    const char *start_dir;           /* for libraries that were loaded by a relative path */
    pthread_mutex_t lock;            /* for the page's modules and `names` */
    char names[PM_MODULES][PM_PATH]; /* of the modules, as the loader spells them */
    atomic_bool interpreted[PM_SLOTS];
};

void pm_sites_start(struct pm_sites *sites, struct pm_page *page, const char *start_dir);

PM_INLINE uint64_t pm_site_key(int call, const void *caller)
{
    return (uint64_t)(uintptr_t)caller * PM_CALLS_MAX + call;
}

/* The slot in which a site is looked for first. */
PM_INLINE unsigned pm_first_slot(uint64_t key)
{
    return pm_hash_index32(key, PM_SITES);
}

/* Finds or adds a site. If there is no room, returns the slot that its MPI function has for all
 * such sites. Any thread; leaves errno alone. */
unsigned pm_sites_find(struct pm_sites *sites, uint64_t key);

/* Whether the site lies in a library through which an interpreter calls MPI. */
PM_INLINE bool pm_site_is_interpreted(const struct pm_sites *sites, unsigned slot)
{
    return PM_LOAD(sites->interpreted[slot]);
}

#endif
