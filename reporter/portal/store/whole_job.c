#include "reporter/portal/store/whole_job.h"

#include <string.h>

#include "reporter/analysis/job.h"
#include "reporter/base/json.h"
#include "reporter/portal/store/accounts.h"
#include "reporter/portal/store/ingest.h"
#include "reporter/portal/store/sql.h"

enum { STARTS_MAX = 10000 };

/* Each start of each job of that name, newest first. A component stands for its whole job. */
/* clang-format off */
static const char starts[] =
    "SELECT j.id AS id, j.user AS user, " PM_SQL_NAME("j.cluster") " AS cluster, "
    "j.array_id IS ?1 AS in_array, j.job_id AS job_id, j.restart AS restart "
    "FROM jobs j JOIN totals t ON t.job = j.id AND t.whole "
    "WHERE j.id IN (SELECT coalesce(part_of, id) FROM jobs WHERE id IN " PM_SQL_JOBS_NAMED("?1")
    " UNION SELECT id FROM jobs WHERE array_id = ?1) "
    "AND (?2 IS NULL OR j.user = " PM_SQL_NAME_ID("?2") ") "
    "AND (?3 IS NULL OR j.cluster = " PM_SQL_NAME_ID("?3") ") AND (?4 < 0 OR j.restart = ?4) "
    "ORDER BY t.started DESC, j.id DESC LIMIT ?5";
/* clang-format on */

/* Slurm uses an id again after some million jobs, so only the newest owner's starts are taken. */
static json_t *find_starts(struct pm_db *db, const struct pm_filter *filter, const char **other,
                           json_t *all)
{
    sqlite3_stmt *rows =
        pm_db_query(db, starts, "tttin", filter->job, filter->names[PM_FIELD_USER],
                    filter->names[PM_FIELD_CLUSTER], filter->restart, STARTS_MAX + 1);
    json_t *found = json_array();

    while (pm_db_next(db, rows)) {
        json_array_append_new(all, pm_db_object(rows));
        json_t *row = json_array_get(all, json_array_size(all) - 1),
               *newest = json_array_get(all, 0);

        if (!json_equal(json_object_get(row, "cluster"), json_object_get(newest, "cluster")))
            *other = pm_json_text_or(row, "cluster", "");
        else if (pm_json_number(row, "user") == pm_json_number(newest, "user") &&
                 pm_json_number(row, "in_array") == pm_json_number(newest, "in_array"))
            json_array_append(found, row);
    }
    return found;
}

static json_t *read_start(struct pm_db *db, const json_t *found, size_t index,
                          const struct pm_config *config)
{
    return pm_accounts_read(db, (int64_t)pm_json_number(json_array_get(found, index), "id"),
                            config);
}

static json_t *read_array(struct pm_db *db, const char *id, const json_t *found,
                          const struct pm_config *config)
{
    struct pm_array_account *array = pm_array_account_create();
    json_t *job = NULL;

    if (!array)
        return NULL;
    for (size_t i = 0; i < json_array_size(found) && i < STARTS_MAX; i++) {
        json_t *task = read_start(db, found, i, config);

        if (task)
            pm_array_account_add(array, task);
        if (!job)
            job = json_copy(json_object_get(task, "job"));
        json_decref(task);
    }
    json_object_update_new(job, json_pack("{ss sn sn}", "id", id, "array_task", "restart"));
    json_t *account = pm_array_account_finish(array, job, config);
    pm_json_set(account, "tasks.more", json_boolean(json_array_size(found) > STARTS_MAX));
    json_decref(job);
    return account;
}

static void append(void *array, const json_t *digest)
{
    json_array_append(array, (json_t *)digest);
}

static json_t *read_job(struct pm_db *db, const json_t *found, bool digests,
                        const struct pm_config *config)
{
    json_t *account = read_start(db, found, 0, config);
    double other_hours = 0;

    if (!account)
        return NULL;
    for (size_t i = 1; i < json_array_size(found); i++) {
        json_t *earlier = read_start(db, found, i, NULL);

        other_hours += pm_json_number_or(earlier, "core_hours", 0);
        json_decref(earlier);
    }
    pm_json_set(account, "other_starts", pm_json_count((double)json_array_size(found) - 1));
    pm_json_set(account, "other_core_hours", pm_json_real(other_hours));
    if (digests) {
        pm_json_set(account, "digests", json_array());
        pm_accounts_each_run(db, (int64_t)pm_json_number(json_array_get(found, 0), "id"), append,
                             json_object_get(account, "digests"));
    }
    return account;
}

enum pm_lookup pm_whole_job_read(struct pm_store *store, const struct pm_filter *filter,
                                 const struct pm_config *config, bool digests, json_t **account,
                                 struct pm_error *error)
{
    const char *other = NULL;
    json_t *all = json_array();
    enum pm_lookup outcome = PM_LOOKUP_FOUND;

    pm_ingest_merge_selected(store, filter);
    struct pm_db *db = pm_store_borrow(store);
    json_t *found = find_starts(db, filter, &other, all), *newest = json_array_get(found, 0);

    *account = NULL;
    /* Another user's job gets the same answer as one that does not exist. */
    if (!newest) {
        pm_fail(error, "there is no job %.64s that you may see", filter->job);
        outcome = PM_LOOKUP_NONE;
    } else if (other) {
        pm_fail(error, "clusters %s and %s both have a job %.64s; choose the cluster",
                pm_json_text_or(newest, "cluster", ""), other, filter->job);
        outcome = PM_LOOKUP_AMBIGUOUS;
    } else if (!(*account = pm_json_number(newest, "in_array") > 0
                                ? read_array(db, filter->job, found, config)
                                : read_job(db, found, digests, config))) {
        pm_fail(error, "out of memory");
        outcome = PM_LOOKUP_FAILED;
    }
    json_decref(found);
    json_decref(all);
    if (pm_store_give_back(store, db, error) == 0)
        return outcome;
    json_decref(*account);
    *account = NULL;
    return PM_LOOKUP_FAILED;
}
