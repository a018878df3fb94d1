/* The "trace" object of a report. */
#ifndef PM_TRACE_SUMMARY_H
#define PM_TRACE_SUMMARY_H

#include <jansson.h>

#include "reporter/trace/replay.h"

/* Its list of "files" is empty. */
json_t *pm_trace_summary(const struct pm_archive *archive, const struct pm_findings *findings,
                         const char *directory);

#endif
