/* Writes a trace in the viewers' formats. */
#ifndef PM_TRACE_CONVERT_H
#define PM_TRACE_CONVERT_H

#include <jansson.h>

#include "reporter/trace/event.h"

/* Turns a list such as "otf2,paraver", which it changes, into bits. ~0U is all of them. */
int pm_trace_choose_formats(char *list, unsigned *chosen, struct pm_error *error);

struct pm_conversion {
    unsigned formats; /* from pm_trace_choose_formats */
    uint64_t room;    /* bytes on disk that it may still take, scratch files included */
    json_t *files;    /* gets the first file's name of each format that was written */
    json_t *omitted;  /* gets the name of each format that did not fit */
};

/* Each format's files appear in `folder`, an absolute path, whole or not at all. If one format
 * fails or does not fit, the others are still written. It changes the current folder. */
int pm_trace_convert(const struct pm_archive *archive, const char *folder,
                     struct pm_conversion *conversion, struct pm_error *error);

#endif
