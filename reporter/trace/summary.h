/* The "trace" object of a report. */
#ifndef PM_TRACE_SUMMARY_H
#define PM_TRACE_SUMMARY_H

#include <jansson.h>

#include "reporter/trace/replay.h"

/* Replays a surveyed archive, and describes the result. "files" and "omitted" are still empty. */
json_t *pm_trace_summary(struct pm_archive *archive, const char *directory);

#endif
