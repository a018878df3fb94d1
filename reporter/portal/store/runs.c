#include "reporter/portal/store/runs.h"

#include "reporter/portal/store/budget.h"
#include "reporter/portal/store/ingest.h"
#include "reporter/portal/store/sql.h"
#include "reporter/report/report.h"

/* clang-format off */
#define RUN_COLUMNS                                                                                \
    "SELECT 1 AS 'schema', r.run_id AS run_id, r.id AS 'key', "                                    \
    "'api/v1/runs/' || r.run_id || '?key=' || r.id AS href, "                                      \
    PM_SQL_STATUS_NAME("r.status") " AS status, r.started AS started_unix_s, "                     \
    PM_SQL_NAME("r.application") " AS executable, r.ranks AS ranks, r.nodes AS nodes, "            \
    PM_SQL_JOB_OBJECT ", r.step AS 'job.step', r.core_hours AS core_hours, "                       \
    "r.lost AS core_hours_lost, 'Global' AS 'global.name', "                                       \
    "(SELECT covered FROM reports WHERE id = r.report) AS 'global.ranks', "                        \
    "r.elapsed AS 'global.elapsed_s', r.parallel AS 'global.efficiency.parallel', "                \
    "r.load_balance AS 'global.efficiency.load_balance', "                                         \
    "r.communication AS 'global.efficiency.communication' "                                        \
    "FROM runs r JOIN jobs j ON j.id = r.job WHERE r.id = ?1"

#define MATCHING                                                                                   \
    "(?1 IS NULL OR j.user = " PM_SQL_NAME_ID("?1") ") AND "                                       \
    "(?2 IS NULL OR j.cluster = " PM_SQL_NAME_ID("?2") ") AND (?3 < 0 OR j.restart = ?3) "
#define LISTED "SELECT r.id FROM jobs j CROSS JOIN runs r ON r.job = j.id WHERE " MATCHING
#define PAGE " LIMIT ?5 OFFSET ?6"

/* Three statements, because each needs another index. */
static const char runs_of_job[] =
    LISTED "AND j.id IN " PM_SQL_JOBS_NAMED("?4") " ORDER BY r.started, r.id" PAGE;
static const char runs_of_user[] =
    LISTED "AND j.user = " PM_SQL_NAME_ID("?1") " ORDER BY j.id DESC, r.id DESC" PAGE;
static const char runs_of_all[] = LISTED "ORDER BY j.id DESC, r.id DESC" PAGE;

static const char report_of_run[] =
    "SELECT (SELECT body FROM reports WHERE id = r.report) "
    "FROM runs r INDEXED BY runs_by_id CROSS JOIN jobs j ON j.id = r.job WHERE " MATCHING
    "AND (?4 IS NULL OR j.id IN " PM_SQL_JOBS_NAMED("?4") ") "
    "AND r.run_id = ?5 AND (?6 < 0 OR r.id = ?6) ORDER BY r.job LIMIT 1";
/* clang-format on */

json_t *pm_runs_page(struct pm_store *store, const struct pm_filter *filter, struct pm_error *error)
{
    const char *user = filter->names[PM_FIELD_USER];
    const char *sql = user ? runs_of_user : runs_of_all;
    json_t *runs = json_array();
    bool more = false;

    pm_ingest_merge_selected(store, filter);
    struct pm_db *db = pm_store_borrow(store);
    sqlite3_stmt *ids = pm_db_query(db, filter->job ? runs_of_job : sql, "ttitii", user,
                                    filter->names[PM_FIELD_CLUSTER], filter->restart, filter->job,
                                    filter->limit + 1, filter->offset);

    while (pm_db_next(db, ids) && !(more = (int64_t)json_array_size(runs) == filter->limit)) {
        sqlite3_stmt *row = pm_db_row(db, RUN_COLUMNS, "i", (int64_t)sqlite3_column_int64(ids, 0));
        json_t *run = row ? pm_db_object(row) : NULL;

        json_object_set_new(run, "regions", json_pack("[O]", json_object_get(run, "global")));
        pm_json_set(run, "coverage.ranks", json_incref(pm_json_get(run, "global.ranks")));
        json_object_del(run, "global");
        json_array_append_new(runs, run);
    }
    if (pm_store_give_back(store, db, error) < 0) {
        json_decref(runs);
        return NULL;
    }
    return json_pack("{so sb}", "runs", runs, "more", more);
}

/* 1 and a copy of the report's text in `body`, or 0 or -1. */
static int read_body(struct pm_store *store, const struct pm_filter *filter, json_t **body,
                     struct pm_error *error)
{
    struct pm_db *db = pm_store_borrow(store);
    sqlite3_stmt *row = pm_db_row(db, report_of_run, "ttitti", filter->names[PM_FIELD_USER],
                                  filter->names[PM_FIELD_CLUSTER], filter->restart, filter->job,
                                  filter->run_id, filter->key);
    const char *text = row ? (const char *)sqlite3_column_text(row, 0) : NULL;

    *body = text ? json_stringn_nocheck(text, sqlite3_column_bytes(row, 0)) : NULL;
    if (pm_store_give_back(store, db, error) < 0)
        return -1;
    if (row)
        return *body ? 1 : pm_fail(error, "the report cannot be read");
    /* Another user's run gets the same answer as one that does not exist. */
    pm_fail(error, "there is no run %.64s that you may see", filter->run_id);
    return 0;
}

int pm_runs_read(struct pm_store *store, const struct pm_filter *filter, pm_report_user *use,
                 void *context, struct pm_error *error)
{
    enum { LARGE_BYTES = 128 << 10 };
    json_t *body;

    pm_ingest_merge_selected(store, filter);
    int found = read_body(store, filter, &body, error);
    size_t size = json_string_length(body);

    /* Drop a large text while waiting for the memory budget, since many readers may be waiting. */
    if (found == 1 && size > LARGE_BYTES) {
        json_decref(body);
        pm_budget_take(size);
        found = read_body(store, filter, &body, error);
    } else {
        pm_budget_take(size);
    }
    if (found == 1) {
        json_t *report = pm_report_parse(json_string_value(body), json_string_length(body), error);

        if (report)
            use(report, context);
        else
            found = -1;
        json_decref(report);
    }
    json_decref(body);
    pm_budget_give_back(size);
    return found;
}
