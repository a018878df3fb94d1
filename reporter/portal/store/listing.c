#include "reporter/portal/store/listing.h"

#include <math.h>

#include "reporter/analysis/job_parts.h"
#include "reporter/analysis/node_speed.h"
#include "reporter/base/json.h"
#include "reporter/portal/store/record.h"
#include "reporter/portal/store/sql.h"
#include "reporter/portal/store/sums.h"

/* clang-format off */
#define COPIED                                                                                     \
    "whole, share, user, account, partition, application, cluster, name, state, status, started, " \
    "efficiency, parallel, analysed, core_hours, lost, elapsed, ranks, gpu_used, gpu_lost"

/* A component has no rows of its own, and nor has an application that is left without a run. */
#define IS_LISTED "j.part_of IS NULL AND (t.whole OR t.runs)"

#define SOURCE(id)                                                                                 \
    "SELECT " id "t.whole, t.share AND (t.runs OR a.job IS NOT NULL), j.user, j.account, "         \
    "j.partition, t.application, j.cluster, folded_key(j.name), "                                  \
    "folded_key(replace(coalesce(o.state, iif(t.running, 'running', NULL)), '_', ' ')), "          \
    PM_SQL_JOB_STATUS ", CAST(max(0, min(4294967295, coalesce(" PM_SQL_STARTED ", 0))) AS INT), "  \
    PM_SQL_EFFICIENCY ", t.parallel_sum / t.parallel_weight, " PM_SQL_ANALYSED ", " PM_SQL_HOURS   \
    ", " PM_SQL_LOST ", max(coalesce(" PM_SQL_ELAPSED ", 0), 0), coalesce(t.ranks, 0), "           \
    PM_SQL_GPU_HOURS("o.gpu_used") ", " PM_SQL_GPU_HOURS("o.gpu_lost") " "                         \
    "FROM " PM_SQL_LISTED " LEFT JOIN accounts o ON o.job = t.job WHERE " IS_LISTED

static const char add_row[] =
    "INSERT INTO listed (id, " COPIED ") " SOURCE("t.id, ") " AND t.id = ?1";
static const char update_row[] =
    "UPDATE listed SET (" COPIED ") = (" SOURCE("") " AND t.id = ?1) WHERE id = ?1";
/* clang-format on */

/* The tags of one dimension are counted where they say that the job began. */
static void count_tags(struct pm_db *db, int64_t id, struct pm_facet facet, struct pm_sums job,
                       int sign)
{
    enum pm_dimension dimension = facet.dimension;
    sqlite3_stmt *tags = pm_db_query(
        db,
        "SELECT name, started, value FROM tags WHERE id = ?1 AND dimension = ?2 AND value NOT NULL",
        "in", id, dimension);

    while (pm_db_next(db, tags)) {
        facet.dimension = dimension;
        facet.name = sqlite3_column_int64(tags, 0);
        facet.started = sqlite3_column_int64(tags, 1);
        job.of[PM_SUM_VALUE] = sqlite3_column_double(tags, 2);
        pm_sums_count(db, &facet, &job, sign);
        facet.dimension = PM_BY_SLOW_NODE;
        if (dimension == PM_BY_NODE && job.of[PM_SUM_VALUE] >= PM_SLOW_NODE_EXCESS)
            pm_sums_count(db, &facet, &job, sign);
    }
}

/* Adds a row of `listed` to the sums, or takes it out. Returns whether there is one. A job may have
 * many nodes, so their sums hold nothing that changes with the row alone. */
static bool count_row(struct pm_db *db, int64_t id, bool with_nodes, int sign)
{
    enum { WHOLE = PM_BY_FINDING, SHARE, CLUSTER, PARTITION, STARTED, FIGURES };
    sqlite3_stmt *row = pm_db_row(db,
                                  "SELECT 0, user, account, application, state, status, loss, "
                                  "coalesce(round(100 * efficiency), -1), whole, share, cluster, "
                                  "partition, started, " PM_SQL_FIGURES ", 0 "
                                  "FROM listed l WHERE id = ?1",
                                  "i", id);
    if (!row)
        return false;
    struct pm_sums job = pm_sums_read(row, FIGURES);
    struct pm_facet facet = {.cluster = sqlite3_column_int64(row, CLUSTER),
                             .partition = sqlite3_column_int64(row, PARTITION),
                             .started = sqlite3_column_int64(row, STARTED)};

    for (; facet.dimension < PM_BY_FINDING; facet.dimension++) {
        facet.name = sqlite3_column_int64(row, facet.dimension);
        if (sqlite3_column_int(row, facet.dimension == PM_BY_APPLICATION ? SHARE : WHOLE))
            pm_sums_count(db, &facet, &job, sign);
    }
    if (!sqlite3_column_int(row, WHOLE))
        return true;
    count_tags(db, id, facet, job, sign);
    facet.dimension = PM_BY_NODE;
    facet.partition = 0;
    if (with_nodes)
        count_tags(db, id, facet, (struct pm_sums){{[PM_SUM_JOBS] = 1}}, sign);
    return true;
}

static void remove_row(struct pm_db *db, int64_t id)
{
    count_row(db, id, true, -1);
    pm_db_change(db, "DELETE FROM listed WHERE id = ?1", "i", id);
    pm_db_change(db, "DELETE FROM tags WHERE id = ?1", "i", id);
}

/* As shares of the lost hours, so that they also serve each application of the job. */
static void set_classes(struct pm_db *db, int64_t id, const json_t *account)
{
    const json_t *classes = json_object_get(account, "core_hours_by");
    double shares[PM_CLASSES] = {0}, lost = pm_json_number(account, "core_hours_lost");
    int largest = 0;

    for (int i = 1; i < PM_CLASSES && lost > 0; i++) {
        shares[i] = fmin(1, pm_json_number_or(classes, pm_class_table[i].key, 0) / lost);
        largest = shares[i] > shares[largest] ? i : largest;
    }
    /* A job is judged by its GPUs, if it has any, and not by what their cores lose. */
    largest = json_object_get(account, "gpu_hours") ? 0 : largest;
    pm_db_change(db,
                 "UPDATE listed SET (loss, idle, blocked, load_imbalance, communication, openmp) = "
                 "(?2, ?3, ?4, ?5, ?6, ?7) WHERE id = ?1",
                 "inddddd", id, largest, shares[1], shares[2], shares[3], shares[4], shares[5]);
}

static void add_tag(struct pm_db *db, int64_t id, enum pm_dimension dimension, const char *name,
                    double value)
{
    if (name)
        pm_db_change(
            db,
            "INSERT OR IGNORE INTO tags SELECT id, ?2, ?3, started, ?4 FROM listed WHERE id = ?1",
            "inid", id, dimension, pm_record_folded_name(db, name), value);
}

static void set_tags(struct pm_db *db, int64_t id, const json_t *account, const json_t *hosts)
{
    const char *host;
    json_t *value;
    size_t index;

    pm_db_change(db, "DELETE FROM tags WHERE id = ?1", "i", id);
    json_array_foreach(json_object_get(account, "advice"), index, value)
        add_tag(db, id, PM_BY_FINDING, pm_json_text(value, "rule"),
                pm_json_number_or(value, "core_hours", 0));
    json_object_foreach((json_t *)hosts, host, value)
        add_tag(db, id, PM_BY_NODE, host, json_is_number(value) ? json_number_value(value) : NAN);
}

static void update_one(struct pm_db *db, int64_t id, const json_t *account, const json_t *hosts)
{
    bool was_listed = count_row(db, id, account, -1);

    pm_db_change(db, was_listed ? update_row : add_row, "i", id);
    if (account) {
        set_classes(db, id, account);
        set_tags(db, id, account, hosts);
    } else if (was_listed) {
        pm_db_change(db,
                     "UPDATE tags SET started = (SELECT started FROM listed WHERE id = ?1) "
                     "WHERE id = ?1 AND dimension = ?2",
                     "in", id, PM_BY_FINDING);
    }
    count_row(db, id, account, 1);
}

void pm_listing_update(struct pm_db *db, int64_t job, const json_t *account, const json_t *hosts)
{
    sqlite3_stmt *rows = pm_db_query(db,
                                     "SELECT t.id, " IS_LISTED " FROM totals t JOIN jobs j ON "
                                     "j.id = t.job WHERE t.job IN " PM_SQL_JOB_PARTS("?1"),
                                     "i", job);

    while (pm_db_next(db, rows)) {
        if (sqlite3_column_int(rows, 1))
            update_one(db, sqlite3_column_int64(rows, 0), account, hosts);
        else
            remove_row(db, sqlite3_column_int64(rows, 0));
    }
}

void pm_listing_remove(struct pm_db *db, int64_t job)
{
    sqlite3_stmt *rows = pm_db_query(db, "SELECT id FROM totals WHERE job = ?1", "i", job);

    while (pm_db_next(db, rows))
        remove_row(db, sqlite3_column_int64(rows, 0));
    pm_db_change(db, "DELETE FROM stale WHERE job = ?1", "i", job);
}

void pm_listing_fill(struct pm_db *db)
{
    if (pm_db_integer(db, "SELECT 1 FROM listed LIMIT 1", ""))
        return;
    sqlite3_stmt *rows = pm_db_query(
        db, "SELECT t.id FROM totals t CROSS JOIN jobs j ON j.id = t.job WHERE " IS_LISTED, "");

    while (pm_db_next(db, rows))
        update_one(db, sqlite3_column_int64(rows, 0), NULL, NULL);
    pm_db_script(db, "INSERT OR IGNORE INTO stale SELECT id FROM jobs WHERE part_of IS NULL");
}
