/* What the rank takes of the machine: memory, CPU time, hardware events, and which CPUs. */
#ifndef PM_RESOURCES_H
#define PM_RESOURCES_H

#include "lib/model/page.h"

enum { PM_PERF_EVENTS = PM_CACHE_MISSES + 1 - PM_CYCLES };

struct pm_resources {
    struct pm_page *page;
    int64_t at_start[PM_CYCLES];
    uint64_t updated; /* the rank's elapsed ticks at the last update */
    struct pm_perf_event {
        int fd;
        uint64_t id;
    } events[PM_PERF_EVENTS];
};

/* `setting` is POPMETER_COUNTERS, or NULL. */
void pm_resources_start(struct pm_resources *r, struct pm_page *page, const char *setting);

/* Updates the page at most once a second, for the report of a killed job. Leaves errno alone. */
void pm_resources_update(struct pm_resources *r, uint64_t now);

void pm_resources_finish(struct pm_resources *r);

#endif
