/* The user's runs on this node, as their pages show them. See lib/pages/folder.h. */
#ifndef PM_PAGES_H
#define PM_PAGES_H

#include <jansson.h>

#include "lib/pages/folder.h"
#include "reporter/finish/namer.h"

struct pm_run {
    char path[PATH_MAX]; /* of its folder */
    int folder;
    struct pm_page_set set;  /* may hold pages that are not measured; see pm_page_is_measured */
    struct pm_run_info info; /* of the lowest measured rank, or else the lowest */
    bool measured;           /* a page is */
    bool alive;              /* a rank is */
    uint64_t id;
    struct pm_run *next;
};

/* All runs under `base` (NULL: $POPMETER_PAGE_DIR, or /dev/shm), earliest first, as a list. A
 * folder that cannot be read gives no run. Nothing waits, and the runs notice nothing. */
struct pm_run *pm_runs_list(const char *base);

/* NULL if the folder has no page. */
struct pm_run *pm_run_open(const char *path);

/* Frees the list that starts at `run`. */
void pm_runs_free(struct pm_run *run);

/* The current tick of the run's clock. */
uint64_t pm_run_now(const struct pm_run *run);

/* Notes that the rank of a page file died `seconds_ago`, unless its end is known. */
void pm_page_stamp(int folder, const char *name, double seconds_ago);

/* Stamps the dead ranks among those that the launcher numbered `task`, or all with -1. */
void pm_run_stamp(const struct pm_run *run, int task, double seconds_ago);

/* The report as the run stands, not yet concluded; NULL if no page is measured. Stamp the dead
 * first, or they count as running. With NULL `namer` it is quicker, and sites have no names. */
json_t *pm_run_report(const struct pm_run *run, struct pm_namer *namer);

void pm_run_remove(const struct pm_run *run);

/* Removes what killed runs have left under `base` and nobody will come for. */
void pm_runs_sweep(const char *base);

#endif
