/* This rank's regions, and a view of those of the node's other ranks. Any thread. */
#ifndef PM_REGIONS_H
#define PM_REGIONS_H

#include "api/table.h"
#include "lib/monitor/rank.h"
#include "lib/pages/folder.h"

/* What the regions need from the run that they are part of. */
struct pm_region_hooks {
    void (*map_pages)(struct pm_page_set *set); /* the run's pages on this node */
    void (*on_change)(int index, bool begin);   /* a region opens or closes; may be NULL */
};

void pm_regions_start(struct pm_region_hooks hooks);

/* Refuses all later calls with `status`, POPMETER_OFF or POPMETER_ERR_FINALIZED. */
void pm_regions_stop(int status);

/* POPMETER_OK until then. */
int pm_api_status(void);

/* As the members of pm_api. */
int pm_regions_add(const char *name);
int pm_regions_begin(int index);
int pm_regions_end(int index);
int pm_regions_reset(int index);

/* NULL unless `index` is one of the page's regions or PM_API_GLOBAL. */
const struct pm_region *pm_region_at(int index);

/* The region of that name in any page, or NULL. The search starts at index `hint`. */
const struct pm_region *pm_region_named(const struct pm_page *page, const char *name, int hint);

/* A region of `page` up to now; with NULL, the rank's whole run. It never waits. */
struct pm_region_state pm_region_now(const struct pm_page *page, const struct pm_region *region);

/* One of this rank's regions since pm_region_start_interval, or since it was reset. */
struct pm_region_state pm_region_interval(int index);
void pm_region_start_interval(int index);

/* The run's pages on this node, this rank's among them, some perhaps still PM_STARTING. The first
 * call maps them for good. Returns their number. */
int pm_node_pages(const struct pm_page *const **pages);

/* False if a rank of this node is known to run without the monitor. */
bool pm_node_is_complete(void);

#endif
