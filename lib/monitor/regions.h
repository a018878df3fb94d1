/* This rank's regions, for the parts of the API that turn them into metrics. */
#ifndef PM_REGIONS_H
#define PM_REGIONS_H

#include "lib/monitor/api.h"
#include "lib/monitor/monitor.h"

#pragma GCC visibility push(hidden)

/* POPMETER_OK, POPMETER_OFF or POPMETER_ERR_FINALIZED. */
int pm_api_status(void);

/* NULL unless `index` is one of the page's regions or PM_API_GLOBAL. */
const struct pm_region *pm_region_at(int index);

/* The region of that name in any page, or NULL. It is sought at `hint` first. */
const struct pm_region *pm_region_named(const struct pm_page *page, const char *name, int hint);

/* A region of `page` up to now; with NULL, the rank's whole run. It never waits. */
struct pm_region_state pm_region_now(const struct pm_page *page, const struct pm_region *region);

/* One of this rank's regions since pm_region_start_interval, or since it was reset. */
struct pm_region_state pm_region_interval(int index);
void pm_region_start_interval(int index);

/* The members of pm_api that collect.c gives. */
int pm_collect(int region, intptr_t comm, int flags, popmeter_metrics_t *metrics);
int pm_poll_region(int region, bool node, popmeter_metrics_t *metrics);

#pragma GCC visibility pop

#endif
