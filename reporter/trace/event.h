/* What the replay hands to the writers of the formats.
 *
 * The events of one row come in the order of time, and calls and regions nest. Those of different
 * rows come nearly in that order. Times are nanoseconds from the start of the run.
 */
#ifndef PM_TRACE_EVENT_H
#define PM_TRACE_EVENT_H

#include "reporter/trace/archive.h"

enum pm_event_type {
    PM_EVENT_START, /* of a row */
    PM_EVENT_END,   /* `cut` if the rank went on without a trace */
    PM_EVENT_ENTER, /* a call or region: `name` */
    PM_EVENT_LEAVE, /* `name`, `since`; for a region, `peer` is the name of the one around it or 0
                     */
    /* The rest come inside a call. `request` is 0 in a blocking one; `peer` is a world rank. */
    PM_EVENT_SEND,      /* `comm`, `peer`, `tag`, `bytes` */
    PM_EVENT_SENT,      /* `request` */
    PM_EVENT_POST,      /* `request` */
    PM_EVENT_RECEIVE,   /* as SEND, and `posted`; `sender` and `since` (when sent) if it is known */
    PM_EVENT_CANCELLED, /* `request` */
    PM_EVENT_JOIN,      /* a collective: `request` */
    PM_EVENT_JOINED,    /* `comm`, `operation`, `bytes`; `peer` is the root or -1 */
};

struct pm_event {
    int64_t time, since, posted;
    uint64_t bytes, request;
    int32_t row, sender; /* rows; -1 for no sender */
    uint32_t name, comm;
    uint32_t site; /* of a call that is left, plus one; else 0 */
    int32_t peer, tag;
    uint8_t type, operation;
    bool cut;
};

/* Writes its files into the current folder. */
struct pm_format {
    const char *name;     /* for --format */
    const char *files[4]; /* the first is the one to open; ends with NULL */
    /* An estimate of the most that writing takes on disk, scratch files included. */
    uint64_t (*disk_bytes)(const struct pm_archive *archive);
    void *(*open)(const struct pm_archive *archive);
    void (*write)(void *writer, const struct pm_event *event);
    /* Frees the writer, and reports whatever has failed since `open`. */
    int (*close)(void *writer, struct pm_error *error);
};

extern const struct pm_format pm_otf2_format, pm_paraver_format, pm_perfetto_format,
    pm_timeline_format;

#endif
