/* Runs popmeter-finish, unnoticed by the program. */
#ifndef PM_REPORTER_H
#define PM_REPORTER_H

#include "lib/monitor/monitor.h"

#pragma GCC visibility push(hidden)

/* Copies the environment and reads the time limit, before the program changes them. */
void pm_reporter_prepare(void);

/* Has the report of an ended run's folder written, within the time limit. Warns on failure. */
bool pm_run_reporter(const char *folder);

#pragma GCC visibility pop

#endif
