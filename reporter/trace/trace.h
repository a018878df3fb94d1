/* A run's trace, as the other commands see it. The work is done by popmeter-trace, so nothing here
 * needs OTF2. */
#ifndef PM_TRACE_H
#define PM_TRACE_H

#include <jansson.h>
#include <stdint.h>

/* Beside a run's raw streams, a file that holds the run_id of its report. */
#define PM_TRACE_RUN_ID_FILE "run_id"

struct pm_trace_header;

/* Saves the records that dead ranks have left in the run's node-local folder. Call it on each node
 * of a run that is over, soon after its end and before that folder is removed. */
void pm_trace_rescue(const char *run_dir);

/* The same for one stream, whose rank died at some unknown time. */
void pm_trace_rescue_stream(const struct pm_trace_header *header, const char *path);

/* Converts and replays the trace of run `launch` in `dir`, and adds the results to the report.
 * After `seconds` (which may be INFINITY) it keeps what is done by then; with 0 it only notes where
 * the trace is. Formats that would take more than 256 MiB together are left out, with a warning
 * that names the command for them. A failure costs one warning. Call it before pm_report_conclude.
 */
void pm_trace_attach(json_t *report, const char *dir, uint64_t launch, double seconds);

/* Sets the report's "trace", taking over the reference, and splits communication by the replay. */
void pm_trace_set(json_t *report, json_t *trace);

/* The command that writes the formats that were left out, to be freed. NULL if there are none. */
char *pm_trace_command_for_omitted(const json_t *trace);

#endif
