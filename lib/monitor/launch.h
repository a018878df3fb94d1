/* What a rank can learn of its run without a message: from the launcher, Slurm and the settings. */
#ifndef PM_LAUNCH_H
#define PM_LAUNCH_H

#include "lib/monitor/monitor.h"

#pragma GCC visibility push(hidden)

/* Before MPI_Init, which may close the launcher's socket. */
void pm_describe_launch(struct pm_run_info *run);

/* Makes a setting's path absolute. Leaves `path` empty, with a warning, if it does not fit. */
void pm_setting_path(const char *name, char *path, size_t size);

/* A setting in seconds; `fallback`, with a warning, if it is no such number. */
double pm_setting_seconds(const char *name, double fallback);

#pragma GCC visibility pop

#endif
