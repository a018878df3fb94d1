#include "reporter/portal/store/ingest.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "reporter/portal/store/accounts.h"
#include "reporter/portal/store/budget.h"
#include "reporter/portal/store/sql.h"
#include "reporter/report/merge.h"
#include "reporter/report/node_record.h"
#include "reporter/report/report.h"

enum { REFRESHED_AT_ONCE = 16 };
enum { EAGER_PARTS_MAX = 16, MERGE_BYTES = 256 << 10 /* a merge's share of the budget */ };

struct merging {
    struct pm_record record;
    int64_t parts_posted;
};

/* In the order of their ranks, so that the result does not depend on the order of arrival. */
static json_t *merge_parts(struct pm_db *db, int64_t run)
{
    sqlite3_stmt *parts = pm_db_query(db,
                                      "SELECT id, host FROM reports WHERE run = ?1 AND source = 1 "
                                      "ORDER BY first_rank, status DESC, host",
                                      "i", run);
    struct pm_merge *merge = pm_merge_create();
    struct pm_error error;
    bool warned = false;

    while (merge && pm_db_next(db, parts)) {
        sqlite3_stmt *row = pm_db_row(db, "SELECT body FROM reports WHERE id = ?1", "i",
                                      (int64_t)sqlite3_column_int64(parts, 0));
        if (!row)
            break;

        const char *body = (const char *)sqlite3_column_text(row, 0);
        json_t *part = pm_report_parse(body, sqlite3_column_bytes(row, 0), &error);
        if ((!part || pm_merge_add(merge, part, &error) < 0) && !warned) {
            pm_warn("the part from %s is left out of run %lld: %s", sqlite3_column_text(parts, 1),
                    (long long)run, error.text);
            warned = true;
        }
        json_decref(part);
    }
    json_t *report = merge ? pm_merge_finish(merge) : NULL;
    pm_merge_destroy(merge);
    json_object_del(report, PM_MERGE_DATA); /* the next merge starts from the parts again */
    return report;
}

static void store_merge(struct pm_db *db, void *context)
{
    struct merging *merging = context;

    pm_record_merge(db, &merging->record, merging->parts_posted);
    if (merging->record.job)
        pm_accounts_follow(db, merging->record.job);
}

/* If this fails, the run stays marked and is merged later. */
static void merge_run(struct pm_store *store, int64_t run)
{
    struct merging merging = {.record.run = run};
    struct pm_error error;
    char *body = NULL;

    pm_budget_take(MERGE_BYTES);
    struct pm_db *db = pm_store_borrow(store);
    merging.parts_posted = pm_db_integer(
        db, "SELECT parts_posted FROM runs WHERE id = ?1 AND parts_posted > parts_merged", "i",
        run);
    json_t *report = merging.parts_posted ? merge_parts(db, run) : NULL;
    bool ready = pm_store_give_back(store, db, &error) == 0 && merging.parts_posted;

    /* Sums of valid parts can leave the schema's ranges. */
    if (ready && report && pm_report_validate(report, &error) < 0)
        pm_warn("the parts of run %lld make no valid report: %s", (long long)run, error.text);
    else if (ready && report)
        ready = pm_headline_init(&merging.record.headline, report) == 0 &&
                (body = pm_report_dump(report));
    json_decref(report);
    pm_budget_give_back(MERGE_BYTES);
    if (ready) {
        merging.record.body = body;
        merging.record.size = body ? strlen(body) : 0;
        pm_store_write(store, store_merge, &merging, &error);
    }
    pm_headline_clear(&merging.record.headline);
    free(body);
}

/* Merges one large run at a time. A thread that had to wait often finds its run merged. */
static void merge_large_run(struct pm_store *store, int64_t run)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

    pthread_mutex_lock(&lock);
    merge_run(store, run);
    pthread_mutex_unlock(&lock);
}

static int64_t next_waiting(struct pm_store *store, int64_t after, const char *run_id,
                            const char *job)
{
    struct pm_db *db = pm_store_borrow(store);
    struct pm_error error;
    int64_t run = pm_db_integer(db,
                                "SELECT id FROM runs INDEXED BY runs_to_merge "
                                "WHERE parts_posted > parts_merged AND id > ?1 "
                                "AND (?2 IS NULL OR run_id = ?2) "
                                "AND (?3 IS NULL OR job IN " PM_SQL_JOBS_NAMED("?3") ") LIMIT 1",
                                "itt", after, run_id, job);

    return pm_store_give_back(store, db, &error) < 0 ? 0 : run;
}

void pm_ingest_merge_selected(struct pm_store *store, const struct pm_filter *filter)
{
    if (!filter->run_id && !filter->job)
        return;
    for (int64_t run = 0; (run = next_waiting(store, run, filter->run_id, filter->job));)
        merge_large_run(store, run);
}

int64_t pm_ingest_merge_next(struct pm_store *store, int64_t after)
{
    int64_t run = next_waiting(store, after, NULL, NULL);

    if (run)
        merge_large_run(store, run);
    return run;
}

struct posting {
    struct pm_record record;
    bool merge_now;
};

static void store_post(struct pm_db *db, void *context)
{
    struct posting *posting = context;
    struct pm_record *record = &posting->record;

    pm_record_post(db, record);
    if (record->result == PM_UNCHANGED || record->result == PM_CONFLICTING)
        return;
    posting->merge_now =
        record->source == PM_SOURCE_PART &&
        !pm_db_integer(db, "SELECT 1 FROM reports WHERE run = ?1 AND source = 1 LIMIT 1 OFFSET ?2",
                       "in", record->run, EAGER_PARTS_MAX);
    pm_accounts_follow(db, record->job);
}

static enum pm_outcome read_headline(struct pm_record *record, struct pm_error *error)
{
    enum pm_outcome outcome = PM_REFUSED;

    pm_budget_take(record->size);
    json_t *report = pm_report_parse(record->body, record->size, error);
    if (report)
        outcome = pm_headline_init(&record->headline, report) < 0 ? PM_UNAVAILABLE : PM_DONE;
    if (outcome == PM_UNAVAILABLE)
        pm_fail(error, "out of memory");
    json_decref(report);
    pm_budget_give_back(record->size);
    return outcome;
}

enum pm_outcome pm_ingest_post(struct pm_store *store, const char *body, size_t size,
                               struct pm_receipt *receipt, struct pm_error *error)
{
    struct posting posting = {.record = {.body = body, .size = size}};
    struct pm_record *record = &posting.record;
    enum pm_outcome outcome = read_headline(record, error);

    if (outcome == PM_DONE)
        outcome = pm_store_write(store, store_post, &posting, error);
    if (outcome == PM_DONE && record->result == PM_CONFLICTING) {
        pm_fail(error, "ranks: this part disagrees with the rest of run %s",
                record->headline.run_id);
        outcome = PM_REFUSED;
    }
    if (outcome == PM_DONE) {
        snprintf(receipt->id, sizeof receipt->id, "%s", record->headline.run_id);
        receipt->result = record->result;
        if (posting.merge_now)
            merge_run(store, record->run);
    }
    pm_headline_clear(&record->headline);
    return outcome;
}

struct record_posting {
    json_t *record;
    const char *body;
    size_t size;
    enum pm_result result;
};

static void store_record(struct pm_db *db, void *context)
{
    struct record_posting *posting = context;

    pm_accounts_post(db, posting->record, posting->body, posting->size, &posting->result);
}

enum pm_outcome pm_ingest_post_record(struct pm_store *store, const char *body, size_t size,
                                      struct pm_receipt *receipt, struct pm_error *error)
{
    struct record_posting posting = {
        .record = pm_node_record_parse(body, size, error), .body = body, .size = size};

    if (!posting.record)
        return PM_REFUSED;
    snprintf(receipt->id, sizeof receipt->id, "%s", pm_json_text(posting.record, "job.id"));
    enum pm_outcome outcome = pm_store_write(store, store_record, &posting, error);
    json_decref(posting.record);
    receipt->result = posting.result;
    if (outcome != PM_DONE || posting.result != PM_CONFLICTING)
        return outcome;
    pm_fail(error, "out of memory");
    return PM_UNAVAILABLE;
}

#define STALE_BEFORE "SELECT job FROM stale WHERE job < ?1 ORDER BY job DESC LIMIT 1"

static void refresh_some(struct pm_db *db, void *context)
{
    int64_t *job = context;

    for (int i = 0; i < REFRESHED_AT_ONCE && (*job = pm_db_integer(db, STALE_BEFORE, "i", *job));
         i++)
        pm_accounts_refresh(db, *job);
}

int64_t pm_ingest_refresh_next(struct pm_store *store, int64_t before)
{
    struct pm_db *db = pm_store_borrow(store);
    struct pm_error error;
    bool any = pm_db_integer(db, STALE_BEFORE, "i", before);

    if (pm_store_give_back(store, db, &error) < 0 || !any)
        return 0;
    return pm_store_write(store, refresh_some, &before, &error) == PM_DONE ? before : 0;
}
