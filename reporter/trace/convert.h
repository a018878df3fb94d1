/* Writes a trace in the viewers' formats. */
#ifndef PM_TRACE_CONVERT_H
#define PM_TRACE_CONVERT_H

#include <jansson.h>

#include "reporter/trace/event.h"

/* Those that were built; ends with NULL. */
extern const struct pm_format *const pm_formats[];

/* Bit i of `chosen` stands for pm_formats[i]. Each format's files appear in `folder`, an absolute
 * path, whole or not at all, and the first one's name is then appended to `files`. If one format
 * fails the others are still written. It changes the current folder. */
int pm_trace_convert(const struct pm_archive *archive, const char *folder, unsigned chosen,
                     json_t *files, struct pm_error *error);

#endif
