/* What a rank can learn of its run without a message: from the launcher, Slurm and the settings. */
#ifndef PM_LAUNCH_H
#define PM_LAUNCH_H

#include "lib/monitor/rank.h"

/* Also sets pm_rank.is_first. Call it before MPI_Init, which may close the launcher's socket. */
void pm_describe_launch(struct pm_run_info *run);

/* Makes a setting's path absolute. Leaves `path` empty, with a warning, if it does not fit. */
void pm_setting_path(const char *name, char *path, size_t size);

/* A setting in seconds; `fallback`, with a warning, if it is no such number. */
double pm_setting_seconds(const char *name, double fallback);

/* A task may run several MPI programs one after the other, all with the same launch. Each node
 * numbers them in a file in `job_dir`, so that the nodes agree on a run's id without communicating.
 * `token` must be equal on a run's ranks of this node, and differ from the last run's. Returns how
 * many runs came before this one; 0 on failure. */
uint64_t pm_count_earlier_runs(const char *job_dir, const char *host, uint64_t launch,
                               uint64_t token);

#endif
