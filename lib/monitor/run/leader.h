/* Elects one rank of each node as its leader, which starts the reporter for that node.
 *
 * The leader keeps the pages of the others mapped from MPI_Init on. So it still has their figures
 * if the files are removed during the run, as systemd's RemoveIPC does. */
#ifndef PM_LEADER_H
#define PM_LEADER_H

#include "lib/monitor/run/reporter.h"
#include "lib/monitor/run/run_folder.h"

/* This rank's view of its node. The functions below need folder.page. */
struct pm_node {
    struct pm_run_folder folder;
    struct pm_reporter reporter;
    struct pm_page_set mapped; /* on the leader, all pages; on the others, only the leader's */
    bool is_leader;
    bool has_backup; /* a watcher process or the Slurm plugin reports if this rank cannot */
};

/* After pm_run_folder_rename. Stores the leader's pid in the page, and returns how many ranks of
 * the node have a page. */
int pm_leader_elect(struct pm_node *node);

/* On the leader of a supervised run: arranges for a report in case the run is killed. */
void pm_leader_arrange_backup(struct pm_node *node);

/* Gives the pages that this rank reports, and returns their number: 0 unless it is a leader. */
int pm_leader_pages(struct pm_node *node, const struct pm_page *const **pages);

/* After PMPI_Finalize. Returns once the node has been reported, or at once if one of its ranks has
 * not finished yet. */
void pm_leader_finish(struct pm_node *node);

#endif
