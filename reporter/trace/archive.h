/* One run's raw streams, and everything that they define. It does not grow with their length. */
#ifndef PM_TRACE_ARCHIVE_H
#define PM_TRACE_ARCHIVE_H

#include <stdbool.h>
#include <stdio.h>

#include "lib/model/calls.h"
#include "lib/model/map.h"
#include "lib/trace/format.h"
#include "reporter/trace/memory.h"

enum { PM_CLOCK_SEGMENTS = 16 };

/* A thread. Rows are sorted by rank and thread, and every rank has one for its thread 0. */
struct pm_row {
    char *path; /* NULL if the stream is missing */
    uint64_t size;
    struct pm_trace_header header;
    int node;
    uint64_t last_tick;     /* of its records */
    uint64_t first_outcome; /* where its requests start in the archive's `outcomes` */
    bool cancels;           /* one of its requests was cancelled */
    bool damaged;
};

/* See clocks.c. */
struct pm_node {
    char *host;
    struct pm_trace_instant first;
    double ns_per_tick;
    int64_t shifts[PM_CLOCK_SEGMENTS];
};

/* Of an MPI function or a region. */
struct pm_name {
    char *text;
    bool region;
    enum pm_call_kind kind;
};

struct pm_call_site {
    uint32_t name, offset;
    char *module; /* empty if unknown */
};

struct pm_group {
    int size;
    int *ranks; /* in MPI_COMM_WORLD */
};

struct pm_communicator {
    int groups[2]; /* the second is -1 unless it is an intercommunicator */
};

/* A communicator as one of its members sees it. */
struct pm_view {
    uint32_t comm;
    int side, rank; /* its group, and its rank there */
};

/* What only the completion of a request tells: whom a wildcard matched, or that it was
 * cancelled. */
struct pm_request_outcome {
    enum { PM_REQUEST_UNKNOWN, PM_REQUEST_MATCHED, PM_REQUEST_CANCELLED } kind;
    uint32_t peer, tag;
};

struct pm_archive {
    char run[17];    /* names its folder */
    char run_id[65]; /* of its report */
    int ranks;
    uint64_t bytes; /* of all streams */
    PM_LIST(struct pm_row) rows;
    int *first_rows; /* by rank, and one past the last */
    PM_LIST(struct pm_node) nodes;
    int64_t span;         /* the longest that a node has recorded, in ns */
    int64_t start_ns;     /* time 0, since the epoch */
    int64_t duration;     /* ns */
    int64_t clock_error;  /* ns between nodes; -1 if unknown */
    bool clocks_compared; /* by barriers */
    uint64_t events;      /* calls, regions and messages; known after a replay */
    uint64_t records;     /* every pm_event of a replay; likewise */

    PM_LIST(struct pm_name) names;
    PM_LIST(struct pm_call_site) sites;
    PM_LIST(struct pm_group) groups;
    PM_LIST(struct pm_communicator) comms;
    struct pm_map site_of;   /* uint32_t, by row and slot */
    struct pm_map region_of; /* uint32_t, a name, by row and index */
    struct pm_map views;     /* by rank and serial */
    FILE *outcomes;
};

/* Finds the streams under `folder`/raw: those of `launch`, or of the latest run for NULL. It saves
 * the buffers that dead ranks have left on this node. Returns NULL on failure. */
struct pm_archive *pm_archive_open(const char *folder, const char *launch, struct pm_error *error);
void pm_archive_close(struct pm_archive *archive);

/* Reads all streams once, for their definitions and the outcomes of requests. */
int pm_archive_survey(struct pm_archive *archive, struct pm_error *error);

struct pm_request_outcome pm_archive_outcome(const struct pm_archive *archive, int rank,
                                             uint64_t request);

/* Why the trace is not whole, for a person. False if it is. */
bool pm_archive_is_truncated(const struct pm_archive *archive, struct pm_error *reason);

/* A copy that is valid UTF-8 without control characters, which is safe in all formats. */
char *pm_clean_text(const char *text);

#endif
