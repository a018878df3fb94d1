/* What launchers tell their tasks in the environment. */
#ifndef PM_LAUNCHER_H
#define PM_LAUNCHER_H

#include <stdbool.h>

enum { PM_VARIABLE_SIZE = 40, PM_LAUNCHER_RANKS = 3, PM_LAUNCHER_NAMES = 4 };

/* All but `label` are names of variables, and may be empty. */
struct pm_launcher {
    char label[8];
    char sign[PM_VARIABLE_SIZE]; /* is set in its tasks alone */
    char size[PM_VARIABLE_SIZE], local_size[PM_VARIABLE_SIZE];
    char ranks[PM_LAUNCHER_RANKS][PM_VARIABLE_SIZE]; /* the first that is set counts */
    char names[PM_LAUNCHER_NAMES]
              [PM_VARIABLE_SIZE]; /* together they name the launch on all nodes */
};

/* The one that has started this process. An unknown one has an empty label. */
const struct pm_launcher *pm_launcher(void);

/* Whether one of its `names` is set, and not just inherited from a step that it runs in. */
bool pm_launcher_sets_name(const char *variable);

/* These give 0 if it does not say. */
int pm_launcher_rank(const struct pm_launcher *launcher);
int pm_launcher_size(const struct pm_launcher *launcher);
int pm_launcher_local_size(const struct pm_launcher *launcher);

#endif
