/* From posted bytes to durable rows, and from a run's parts to one report. Thread-safe. */
#ifndef PM_INGEST_H
#define PM_INGEST_H

#include "reporter/portal/store/record.h"
#include "reporter/portal/store/store.h"

struct pm_receipt {
    char id[65]; /* of the run or the job */
    enum pm_result result;
};

/* PM_DONE means that the report, or a better one of its run, is on disk. */
enum pm_outcome pm_ingest_post(struct pm_store *store, const char *body, size_t size,
                               struct pm_receipt *receipt, struct pm_error *error);

/* The same for a node's record of a job. */
enum pm_outcome pm_ingest_post_record(struct pm_store *store, const char *body, size_t size,
                                      struct pm_receipt *receipt, struct pm_error *error);

/* Adds up the newest few stale jobs before row `before`. Returns the last one's row, or 0. */
int64_t pm_ingest_refresh_next(struct pm_store *store, int64_t before);

/* A run of a few nodes is merged as each part comes. For thousands of nodes that would take
 * quadratic time, so those wait for one of these: the first before a run is read, the second now
 * and then. The second merges the next waiting run after row `after`, and returns its row or 0. */
void pm_ingest_merge_selected(struct pm_store *store, const struct pm_filter *filter);
int64_t pm_ingest_merge_next(struct pm_store *store, int64_t after);

#endif
