#include "lib/monitor/run/leader.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/monitor/rank.h"
#include "lib/pages/image.h"

/* Compares only what is fixed when a page is made, so that all ranks elect the same leader. */
static bool leads_before(const struct pm_page *a, const struct pm_page *b)
{
    if (a->passive != b->passive)
        return b->passive;
    if (a->run.launcher_rank != b->run.launcher_rank)
        return a->run.launcher_rank < b->run.launcher_rank;
    return a->pid < b->pid;
}

enum keep { KEEP_ALL, KEEP_LEADER, KEEP_FOLLOWERS };

/* Unmaps the pages of dead ranks, and of all but those that `keep` names. */
static void keep_only(struct pm_node *node, enum keep keep)
{
    const struct pm_page *own = node->folder.page;
    struct pm_page_set *set = &node->mapped;
    int count = 0;

    for (int i = 0; i < set->count; i++) {
        const struct pm_page *page = set->pages[i];
        if (set->alive[i] && (keep != KEEP_LEADER || page->pid == own->leader) &&
            (keep != KEEP_FOLLOWERS || page->leader == own->pid)) {
            set->alive[count] = true;
            set->pages[count++] = page;
        } else {
            munmap((void *)page, sizeof *page);
        }
    }
    set->count = count;
}

int pm_leader_elect(struct pm_node *node)
{
    struct pm_page *own = node->folder.page;
    struct pm_page_set *set = &node->mapped;
    const struct pm_page *leader = own;

    pm_run_folder_map(&node->folder, set);
    keep_only(node, KEEP_ALL);
    int present = set->count;
    for (int i = 0; i < set->count; i++)
        if (leads_before(set->pages[i], leader))
            leader = set->pages[i];
    own->leader = leader->pid;
    node->is_leader = own->leader == own->pid;
    if (!node->is_leader)
        keep_only(node, KEEP_LEADER);
    /* What has been read of them would count as this rank's resident memory. */
    for (int i = 0; i < set->count; i++)
        madvise((void *)set->pages[i], sizeof(struct pm_page), MADV_DONTNEED);
    return present;
}

/* The reporter needs the node's libraries, so the supervisor starts it outside. */
static bool is_in_container(void)
{
    return pm_rank.preload->setting(PM_CONTAINER) != NULL;
}

void pm_leader_arrange_backup(struct pm_node *node)
{
    const struct pm_run_info *run = &node->folder.page->run;
    char marker[PATH_MAX];

    if (!node->is_leader)
        return;
    snprintf(marker, sizeof marker, PM_MARKER_FORMAT, run->job_dir, node->folder.name);
    if (*run->job_dir && (mknod(marker, S_IFREG | 0600, 0) == 0 || errno == EEXIST))
        node->has_backup = true;
    else if (pm_supervisor_is(run->supervisor, PM_SUPERVISOR_RUN) && !is_in_container())
        node->has_backup = pm_reporter_watch(&node->reporter, node->folder.path);
}

int pm_leader_pages(struct pm_node *node, const struct pm_page *const **pages)
{
    /* Pages that were removed during MPI_Init can leave a node with two leaders. */
    keep_only(node, node->is_leader ? KEEP_FOLLOWERS : KEEP_LEADER);
    *pages = node->mapped.pages;
    return node->is_leader ? node->mapped.count : 0;
}

static bool all_released(const struct pm_page_set *set)
{
    for (int i = 0; i < set->count; i++)
        if (set->alive[i] && !set->pages[i]->released)
            return false;
    return true;
}

/* After an MPI reduction only the node that holds the result reports. */
static bool has_report(const struct pm_page_set *set)
{
    for (int i = 0; i < set->count; i++)
        if (set->pages[i]->phase == PM_FINISHED && set->pages[i]->reduction != PM_REDUCTION_SENT)
            return true;
    return false;
}

/* Writes the pages whose files have been removed back into the folder. */
static int restore_pages(int folder, const struct pm_page_set *set)
{
    char name[32];

    for (int i = 0; i < set->count; i++) {
        snprintf(name, sizeof name, "%d.page", set->pages[i]->pid);
        if (faccessat(folder, name, F_OK, 0) < 0 &&
            pm_run_folder_write(folder, name, set->pages[i], sizeof(struct pm_page)) < 0)
            return -1;
    }
    return 0;
}

/* Returns whether the pages should stay, for the backup to try again. */
static bool report(struct pm_node *node, const struct pm_page_set *set, int folder)
{
    if (folder < 0 || restore_pages(folder, set) < 0) {
        if (!node->has_backup || errno != EMFILE)
            pm_warn("no report, because %s cannot be used: %m", node->folder.path);
        return node->has_backup;
    }
    if (is_in_container())
        return true;
    return !pm_reporter_run(&node->reporter, folder, node->folder.path, node->has_backup) &&
           node->has_backup;
}

static void report_and_remove(struct pm_node *node, const struct pm_page_set *set)
{
    const struct pm_run_info *run = &node->folder.page->run;
    int folder = pm_run_folder_open(&node->folder, node->is_leader);
    bool taken =
        folder < 0 ? errno == ENOENT && !node->is_leader : flock(folder, LOCK_EX | LOCK_NB) < 0;

    if (!taken && !(has_report(set) && report(node, set, folder)))
        pm_run_folder_remove(node->folder.path, run->job_dir);
    if (folder >= 0)
        close(folder);
}

static void ask_for_collection(const char *job_dir)
{
    char path[PATH_MAX];

    pm_uncollected_path(job_dir, path);
    if (*job_dir)
        mknod(path, S_IFREG | 0600, 0);
}

static void lead(struct pm_node *node)
{
    bool ready = all_released(&node->mapped);

    if (ready)
        report_and_remove(node, &node->mapped);
    node->folder.page->ending = ready ? PM_NODE_REPORTED : PM_NODE_LEFT_TO_LAST;
    syscall(SYS_futex, &node->folder.page->ending, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
    if (ready && is_in_container())
        ask_for_collection(node->folder.page->run.job_dir);
}

/* The other ranks wait while the leader reports. If one of them exited with an error meanwhile, the
 * launcher could kill the leader before it has written the program's own results. */
static void await_leader(const struct pm_page *leader, double timeout_s)
{
    int64_t deadline = pm_clock_ns(CLOCK_MONOTONIC) + (int64_t)(timeout_s * 1e9);

    while (leader->ending == PM_NODE_UNDECIDED && pm_clock_ns(CLOCK_MONOTONIC) < deadline)
        syscall(SYS_futex, &leader->ending, FUTEX_WAIT, PM_NODE_UNDECIDED,
                &(struct timespec){.tv_nsec = 200000000}, NULL, 0);
}

/* MPI_Finalize is a barrier in practice. If it is not, the last rank to finish reports. */
static void follow(struct pm_node *node, const struct pm_page *leader)
{
    struct pm_page_set set;

    if (!leader->released)
        return;
    await_leader(leader, node->reporter.timeout_s);
    if (leader->ending != PM_NODE_LEFT_TO_LAST)
        return;
    pm_run_folder_map(&node->folder, &set);
    if (set.count > 0 && all_released(&set))
        report_and_remove(node, &set);
    pm_pages_unmap(&set);
}

void pm_leader_finish(struct pm_node *node)
{
    if (node->is_leader && node->mapped.count == 0) /* it could not map any at the start */
        pm_run_folder_map(&node->folder, &node->mapped);
    if (node->is_leader)
        lead(node);
    else
        follow(node, node->mapped.pages[0]);
    pm_pages_unmap(&node->mapped);
}
