/* How `popmeter run` starts the user's command: in an environment that turns the monitor on, and
 * with signals and the exit status passed through as if a shell had started it. */
#ifndef PM_NODE_LAUNCH_H
#define PM_NODE_LAUNCH_H

#include <stdbool.h>

#include "reporter/base/config.h"

/* Adds the preload to LD_PRELOAD, after the user's own entries. */
int pm_environment_preload(struct pm_error *error);

/* Sets a variable to the absolute form of `path`, or with NULL of its own value if it has one. */
void pm_environment_path(const char *name, const char *path);

/* Sets the monitor's variables from popmeter.conf, where the user has not set them. `config` may be
 * NULL. */
void pm_environment_site_settings(const struct pm_config *config);

/* Has Open MPI's mpirun pass the monitor's variables to other nodes. Call it after the others. */
void pm_environment_forward(void);

/* Passes signals on until the command ends, and returns its wait status. If it does not start,
 * warns, clears `*started` and returns the status that a shell would give. */
int pm_launch(char **argv, bool *started);

/* Ends this process with the exit status or the signal that a wait status holds. */
_Noreturn void pm_exit_as(int status);

#endif
