/* Creates this rank's page in the run's folder on this node. lib/pages/folder.h has the layout. */
#ifndef PM_RUN_FOLDER_H
#define PM_RUN_FOLDER_H

#include "lib/pages/folder.h"

struct pm_run_folder {
    char base[PATH_MAX];  /* set by the caller; empty for the default */
    bool passive;         /* likewise; see pm_page */
    struct pm_page *page; /* this rank's, or NULL */
    char root[PATH_MAX], name[PM_HOST + 48], path[PATH_MAX + PM_HOST + 48];
    uint64_t root_seed, inode;
    char error[PATH_MAX + 128];
};

/* Creates the page, in place of any earlier one. Returns NULL, or the reason for a failure with
 * errno set. */
const char *pm_page_create(struct pm_run_folder *f, const struct pm_run_info *run);

/* Once MPI_Init has returned: gives the folder its final name, and creates the page again if it has
 * been removed meanwhile. Returns as pm_page_create does. */
const char *pm_run_folder_rename(struct pm_run_folder *f, const struct pm_run_info *run);

/* A descriptor of the folder, for the caller to close, or -1. The monitor keeps none open. A folder
 * that has been removed is made again only with `create`. */
int pm_run_folder_open(struct pm_run_folder *f, bool create);

/* Maps the pages that the folder has now; none on failure. */
void pm_run_folder_map(struct pm_run_folder *f, struct pm_page_set *set);

/* Writes a whole file into an open folder, or none. Returns -1 with errno set. */
int pm_run_folder_write(int folder, const char *name, const void *data, size_t size);

void pm_page_remove(struct pm_run_folder *f);

/* In the child of a fork: replaces the page by private memory, so that the parent's stays true. */
void pm_page_detach(struct pm_run_folder *f);

#endif
