/* This rank's page, and its dealings with the other ranks of the node. See lib/pages/folder.h. */
#ifndef PM_NODE_H
#define PM_NODE_H

#include "lib/monitor/monitor.h"
#include "lib/pages/folder.h"

#pragma GCC visibility push(hidden)

/* Makes pm_rank.page, in place of any earlier one. On failure returns the reason, else NULL. */
const char *pm_page_create(const struct pm_run_info *run);

/* A descriptor of the run's folder, for the caller to close, or -1. The monitor keeps none open. */
int pm_run_folder_open(void);

/* The ranks of this run and node that have a page. */
int pm_roll_call(void);

/* The rank is done. The last one of the node has the report written and removes the pages. */
void pm_page_release(void);

/* In the child of a fork: from now on the page is the child's own, and nobody's to read. */
void pm_page_disown(void);

#pragma GCC visibility pop

#endif
