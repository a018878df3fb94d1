/* Progress on stderr: one line that is redrawn on a terminal, and a line now and then in a log. */
#ifndef PM_TRACE_PROGRESS_H
#define PM_TRACE_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

/* Nothing is shown before `after_seconds` have passed. */
void pm_progress_show(double after_seconds);

/* Ends the step before, if any, and starts one of `total` units. NULL starts none. */
void pm_progress_step(const char *what, uint64_t total);

void pm_progress_add(uint64_t units);

#endif
