/* Runs the reporter, popmeter-finish, in a way that the program cannot notice. */
#ifndef PM_REPORTER_H
#define PM_REPORTER_H

#include <limits.h>
#include <stdbool.h>

struct pm_reporter {
    char program[PATH_MAX + 32];
    char **environment;
    double timeout_s;
};

/* Fills in the struct, before the program can change the environment. */
void pm_reporter_prepare(struct pm_reporter *r);

/* Starts a watcher process, which reports the run in the folder `path` if it is killed. */
bool pm_reporter_watch(struct pm_reporter *r, const char *path);

/* Reports the run in `path`, within the timeout. `claim` is that folder, open and locked. Warns on
 * failure, unless a `backup` can be expected to do better. */
bool pm_reporter_run(struct pm_reporter *r, int claim, const char *path, bool backup);

/* Tells `popmeter run` that there will be no report, and that a rank has already said why. */
void pm_reporter_decline(struct pm_reporter *r);

#endif
