/* The user's runs on this node, as their pages show them. See lib/pages/folder.h. */
#ifndef PM_PAGES_H
#define PM_PAGES_H

#include <jansson.h>

#include "lib/model/summary.h"
#include "lib/pages/folder.h"
#include "reporter/symbols/namer.h"

struct pm_run {
    char path[PATH_MAX]; /* of its folder */
    int folder;
    struct pm_page_set set;  /* may hold pages that are not measured; see pm_page_is_measured */
    struct pm_run_info info; /* of the lowest measured rank, or else the leader */
    bool measured;           /* at least one page is measured */
    bool alive;              /* at least one rank is alive */
    uint64_t id;
    uint64_t node; /* identifies this node's part of the run */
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

/* Does that for the dead ranks that the launcher numbered `task`, or for all dead ranks with -1. */
void pm_run_stamp(const struct pm_run *run, int task, double seconds_ago);

/* Makes page `index` show no suspended time when it is read at tick `now`. If Slurm has suspended
 * the rank since its last checkpoint, the page becomes a private copy, so stamp it first. */
void pm_run_cut_suspensions(const struct pm_run *run, int index, uint64_t now);

/* The summary as the run stands, to be freed; NULL if no page is measured. `whole` says that no
 * other node has anything to add. */
struct pm_summary *pm_run_summarize(const struct pm_run *run, bool *whole);

/* The report of that summary, or of its merge with those of other nodes. */
json_t *pm_run_render(const struct pm_run *run, const struct pm_summary *summary,
                      struct pm_namer *namer);

/* The report as the run stands, not yet concluded; NULL if no page is measured. Stamp the dead
 * first, or they count as running. With NULL `namer` it is quicker, and sites have no names. */
json_t *pm_run_report(const struct pm_run *run, struct pm_namer *namer);

/* Whether no rank will make its report any more: all are dead, or the leader has left the pages. */
bool pm_run_is_over(const struct pm_run *run);

/* Takes the sole right to report the run, until it is freed. If another process has that right, it
 * waits for the outcome until `deadline`, in pm_monotonic_seconds. */
bool pm_run_claim(const struct pm_run *run, double deadline);

void pm_run_remove(const struct pm_run *run);

/* Removes the pages under `base` of killed runs that nothing is going to report. */
void pm_runs_sweep(const char *base);

/* Fills in %j, %s, %h and %p. The result is to be freed, and may be NULL. */
char *pm_run_expand_path(const char *pattern, const struct pm_run *run);

/* The same without a run. The job and the step may be NULL. */
struct pm_path_fields {
    const char *job, *step, *host;
    int pid;
};
char *pm_path_expand(const char *pattern, const struct pm_path_fields *fields);

#endif
