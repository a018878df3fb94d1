/* The checks of popmeter doctor. Each prints its findings through pm_finding. */
#ifndef PM_CHECK_H
#define PM_CHECK_H

#include <stdbool.h>

enum pm_outcome { PM_FINE, PM_NOTE, PM_PROBLEM };

/* `remedy` may be NULL. */
void pm_finding(enum pm_outcome outcome, const char *remedy, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

int pm_problems(void);

/* The installed files, the variables and the folders. */
void pm_check_setup(void);

/* Whether the monitor would measure `program`, which is looked for in PATH. It is not run.
 * Returns false for a problem that pm_problems may not have counted. */
bool pm_check_program(const char *program);

#endif
