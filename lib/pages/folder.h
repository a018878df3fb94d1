/* Where pages live on a node, for the monitor that writes them and the commands that read them.
 *
 *   BASE/popmeter-UID/           the user's root; nobody else can enter it
 *       HOST-LAUNCH/PID.page     one folder a run; its rank holds a lock on each page
 *       HOST-LAUNCH.PID/         the same once it has ended, renamed by the rank that reports
 *           summary              the reduction of a run over several nodes, on rank 0's node
 *       ID.supervisor            locked by a `popmeter run`, which will report the runs below it
 */
#ifndef PM_FOLDER_H
#define PM_FOLDER_H

#include <limits.h>

#include "lib/model/page.h"

/* How long a rank waits for its report unless told otherwise. */
enum { PM_REPORT_SECONDS = 10, PM_PROFILE_REPORT_SECONDS = 60, PM_TRACE_REPORT_SECONDS = 300 };

#define PM_SUMMARY_FILE "summary"
#define PM_SUPERVISOR_FORMAT "%016lx.supervisor"

/* Opens the user's root under `base` (NULL: /dev/shm) and gives its path. Returns -1 with errno
 * set; EPERM says that it is not this user's alone. */
int pm_root_open(const char *base, bool create, char path[PATH_MAX]);

/* Whether a process holds the lock on a page or a supervisor's file. */
bool pm_is_locked(int folder, const char *name);

bool pm_supervisor_is_alive(int root, uint64_t id);

struct pm_page_set {
    int count;
    const struct pm_page **pages; /* mapped for reading, by rank */
    bool *alive;                  /* when it was mapped */
};

/* Maps a run's pages, leaving out those of another build. Returns -1 with errno set. */
int pm_pages_map(int folder, struct pm_page_set *set);
void pm_pages_unmap(struct pm_page_set *set);

/* Removes a run's folder with all files in it. */
void pm_folder_remove(int root, const char *name);

/* Calls `visit` for each name in a folder that does not start with a dot. */
int pm_folder_each(int folder, void (*visit)(int folder, const char *name, void *data), void *data);

bool pm_has_suffix(const char *name, const char *suffix);

#endif
