/* Runs the user's command as if nothing stood between it and the shell. */
#ifndef PM_CHILD_H
#define PM_CHILD_H

#include "reporter/run/watch.h"

/* Passes signals on until the command ends, and returns its wait status. If it does not start,
 * warns, clears `*started` and returns the status that a shell would give. */
int pm_child_run(char **argv, struct pm_supervisor *supervisor, bool *started);

/* Ends this process in the same way. */
_Noreturn void pm_exit_as(int status);

#endif
