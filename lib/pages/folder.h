/* Where pages live on a node, for the monitor that writes them and the commands that read them.
 *
 *   BASE/popmeter-UID/           the user's root; nobody else can enter it
 *   BASE/popmeter-UID.N/         is the fallback if another user has taken its name
 *       HOST-LAUNCH/             a run's folder until MPI_Init returns
 *       HOST-LAUNCH.N/           the same afterwards, apart from later runs of the same launch
 *           PID.page             its rank holds a lock on it
 *           summary              the MPI reduction of a run over several nodes, on one of them
 *   JOB_DIR/HOST-LAUNCH.N.run    tells the Slurm plugin that the job has pages on this node
 *
 * Whoever reports a run that has ended claims it first, with a lock on its folder.
 */
#ifndef PM_FOLDER_H
#define PM_FOLDER_H

#include <limits.h>

#include "lib/model/page.h"

/* How long a rank waits for its report unless told otherwise. */
enum { PM_REPORT_SECONDS = 10, PM_PROFILE_REPORT_SECONDS = 60, PM_TRACE_REPORT_SECONDS = 300 };

#define PM_SUMMARY_FILE "summary"
#define PM_MARKER_SUFFIX ".run"
#define PM_MARKER_FORMAT                                                                           \
    "%s/%s" PM_MARKER_SUFFIX /* of the job's folder and the name of the run's */

/* Opens the user's root under `base` (NULL: /dev/shm), making it if need be, and gives its path.
 * Processes with the same `seed` choose the same fallback. Returns -1 with errno set. */
int pm_root_create(const char *base, uint64_t seed, char path[PATH_MAX]);

/* Calls `visit` for each root that the user has under `base`. */
void pm_roots_each(const char *base, void (*visit)(int root, const char *path, void *data),
                   void *data);

/* Whether a process holds the lock on a page. */
bool pm_is_locked(int folder, const char *name);

struct pm_page_set {
    int count;
    const struct pm_page **pages; /* mapped for reading, by rank */
    bool *alive;                  /* when it was mapped */
};

/* Maps a run's pages, leaving out those of another build. Returns -1 with errno set. */
int pm_pages_map(int folder, struct pm_page_set *set);
void pm_pages_unmap(struct pm_page_set *set);

/* Removes a run's folder with all files in it, its marker in `job_dir` (which may be empty), and
 * its root if that is now empty. */
void pm_run_folder_remove(const char *path, const char *job_dir);

/* Calls `visit` for each name in a folder that does not start with a dot. */
int pm_folder_each(int folder, void (*visit)(int folder, const char *name, void *data), void *data);

bool pm_has_suffix(const char *name, const char *suffix);

#endif
