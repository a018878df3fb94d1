/* The rules by which a report enters the tables. Call these inside a write transaction. */
#ifndef PM_RECORD_H
#define PM_RECORD_H

#include <stddef.h>

#include "reporter/portal/store/headline.h"

enum pm_result { PM_CREATED, PM_UPDATED, PM_UNCHANGED, PM_CONFLICTING };

extern const char *const pm_result_names[PM_CONFLICTING];

struct pm_record {
    struct pm_headline headline;
    const char *body; /* the report's JSON */
    size_t size;
    enum pm_source source;
    int64_t job, run; /* rows; found by pm_record_post */
    enum pm_result result;
};

/* The row of a name, or 0 for NULL; and that of the job that a headline names. Both add one if need
 * be. */
int64_t pm_record_name(struct pm_db *db, const char *text);
int64_t pm_record_job(struct pm_db *db, const struct pm_headline *headline);

/* The row of a name in lower case. */
int64_t pm_record_folded_name(struct pm_db *db, const char *text);

/* Fills in the names that the job's first post came without. */
void pm_record_complete_job(struct pm_db *db, int64_t job, const struct pm_headline *headline);

/* Stores a whole report or a node's part, unless the run already has a better one. A part that
 * disagrees with its run on the number of ranks is PM_CONFLICTING, and changes nothing. */
void pm_record_post(struct pm_db *db, struct pm_record *record);

/* Stores the merge of a run's parts, made when `parts_posted` of them had come, unless a later
 * merge is there. A NULL body only notes that nothing came of merging them. */
void pm_record_merge(struct pm_db *db, struct pm_record *record, int64_t parts_posted);

#endif
