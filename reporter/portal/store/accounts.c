#include "reporter/portal/store/accounts.h"

#include <string.h>

#include "reporter/analysis/analysis.h"
#include "reporter/analysis/job.h"
#include "reporter/portal/store/listing.h"
#include "reporter/portal/store/sql.h"
#include "reporter/portal/store/totals.h"
#include "reporter/report/node_record.h"
#include "reporter/report/report.h"

enum { EAGER_PARTS_MAX = 32 /* nodes and runs */ };

/* A record from a node without a prolog lacks the cluster and the restart, and is matched by time.
 */
#define NODES_OF_JOB                                                                               \
    "FROM accounts a, jobs j CROSS JOIN nodes n ON n.job_id = j.job_id AND n.user = j.user "       \
    "WHERE a.job = ?1 AND j.id IN " PM_SQL_JOB_PARTS(                                              \
        "?1") " AND n.cluster IN (0, j.cluster) AND "                                              \
              "(n.restart = j.restart OR n.restart < 0 AND n.started BETWEEN a.started - 5 AND "   \
              "a.ended + 5)"

/* A run that was stored before version 2 of the database has only its report. */
static bool read_old_run(struct pm_db *db, int64_t report_row, struct pm_headline *headline)
{
    sqlite3_stmt *row = pm_db_row(db, "SELECT body FROM reports WHERE id = ?1", "i", report_row);
    const char *body = row ? (const char *)sqlite3_column_text(row, 0) : NULL;
    struct pm_error ignored;
    json_t *report = body ? pm_report_parse(body, strlen(body), &ignored) : NULL;
    bool is_read = report && pm_headline_init(headline, report) == 0;

    json_decref(report);
    return is_read;
}

static json_t *digest_of(struct pm_db *db, sqlite3_stmt *run)
{
    const char *text = (const char *)sqlite3_column_text(run, 0);
    struct pm_headline old = {0};

    if (!text && read_old_run(db, sqlite3_column_int64(run, 1), &old))
        text = old.digest;
    json_t *digest = text ? json_loads(text, 0, NULL) : NULL;
    pm_headline_clear(&old);
    return digest;
}

static void complete_old_runs(struct pm_db *db, int64_t job)
{
    sqlite3_stmt *runs = pm_db_query(
        db,
        "SELECT id, report FROM runs WHERE report AND digest IS NULL AND job IN " PM_SQL_JOB_PARTS(
            "?1"),
        "i", job);

    while (pm_db_next(db, runs)) {
        struct pm_headline old = {0};

        if (read_old_run(db, sqlite3_column_int64(runs, 1), &old))
            pm_db_change(db, "UPDATE runs SET digest = ?2, hosts = ?3, mpi = ?4 WHERE id = ?1",
                         "ittt", (int64_t)sqlite3_column_int64(runs, 0), old.digest, old.hosts,
                         old.mpi);
        pm_headline_clear(&old);
    }
}

/* Each node of the job, with its excess over the job's runs, by their lengths, or with null. */
static json_t *hosts_of(struct pm_db *db, int64_t job)
{
    sqlite3_stmt *rows = pm_db_query(
        db,
        "SELECT host, sum(excess * seconds) / sum(seconds * (excess NOT NULL)) FROM ("
        "SELECT h.key AS host, h.value AS excess, r.elapsed AS seconds FROM runs r, "
        "json_each(r.hosts) h "
        "WHERE r.job IN " PM_SQL_JOB_PARTS("?1") " UNION ALL SELECT n.host, NULL, 0 " NODES_OF_JOB
                                                 ") GROUP BY folded(host)",
        "i", job);
    json_t *hosts = json_object();

    while (pm_db_next(db, rows))
        json_object_set_new(hosts, (const char *)sqlite3_column_text(rows, 0),
                            pm_json_real(pm_db_real(rows, 1)));
    return hosts;
}

void pm_accounts_each_run(struct pm_db *db, int64_t job, void (*use)(void *, const json_t *),
                          void *context)
{
    sqlite3_stmt *runs = pm_db_query(
        db, "SELECT digest, report FROM runs WHERE report AND job IN " PM_SQL_JOB_PARTS("?1"), "i",
        job);

    while (pm_db_next(db, runs)) {
        json_t *digest = digest_of(db, runs);

        if (digest)
            use(context, digest);
        json_decref(digest);
    }
}

static void add_run(void *account, const json_t *digest)
{
    pm_job_account_add_run(account, digest);
}

json_t *pm_accounts_read(struct pm_db *db, int64_t job, const struct pm_config *config)
{
    sqlite3_stmt *row =
        pm_db_row(db, "SELECT " PM_SQL_JOB_OBJECT " FROM jobs j WHERE id = ?1", "i", job);
    json_t *named = row ? pm_db_object(row) : NULL;
    struct pm_job_account *account = named ? pm_job_account_create() : NULL;

    if (account) {
        sqlite3_stmt *nodes = pm_db_query(db, "SELECT n.body " NODES_OF_JOB, "i", job);

        pm_job_account_name(account, json_object_get(named, "job"));
        while (pm_db_next(db, nodes)) {
            json_t *record = json_loads((const char *)sqlite3_column_text(nodes, 0), 0, NULL);

            pm_job_account_add_node(account, record);
            json_decref(record);
        }
        pm_accounts_each_run(db, job, add_run, account);
    }
    json_decref(named);
    return account ? pm_job_account_finish(account, config) : NULL;
}

static void store_figures(struct pm_db *db, int64_t job, const json_t *account)
{
    double hours = pm_json_number_or(account, "core_hours", 0);
    double started = pm_json_number(account, "started_unix_s");
    double elapsed = pm_json_number(account, "elapsed_s");
    /* GPUs that were mostly not measured stay out of the rankings. */
    bool is_judged = pm_json_text(account, "gpu_band");

    pm_db_change(db,
                 "UPDATE accounts SET state = ?2, elapsed = ?3, cpus = ?4, nodes = ?5, "
                 "core_hours = ?6, lost = ?7, analysed = ?8, incomplete = ?9, gpus = ?10, gpu_used "
                 "= ?11, gpu_lost = ?12 WHERE job = ?1",
                 "itddddddnddd", job, pm_json_text(account, "slurm.state"), elapsed,
                 pm_json_number(account, "cores"), pm_json_number(account, "nodes"), hours,
                 pm_json_number_or(account, "core_hours_lost", 0),
                 hours * pm_json_number_or(account, "analysed_share", 0),
                 pm_json_text_is(account, "status", "partial"), pm_json_number(account, "gpus"),
                 is_judged * pm_json_number_or(account, "gpu_hours_used", 0),
                 is_judged * pm_json_number_or(account, "gpu_hours_lost", 0));
    pm_totals_add_job(db, job, pm_record_name(db, pm_json_text(account, "program")), started,
                      started + elapsed);
}

void pm_accounts_refresh(struct pm_db *db, int64_t job)
{
    complete_old_runs(db, job);
    json_t *account = pm_accounts_read(db, job, NULL), *hosts = hosts_of(db, job);

    if (account && pm_db_integer(db, "SELECT 1 FROM accounts WHERE job = ?1", "i", job))
        store_figures(db, job, account);
    pm_listing_update(db, job, account, hosts);
    pm_db_change(db, "DELETE FROM stale WHERE job = ?1", "i", job);
    json_decref(hosts);
    json_decref(account);
}

void pm_accounts_follow(struct pm_db *db, int64_t job)
{
    int64_t whole =
        pm_db_integer(db, "SELECT coalesce(part_of, id) FROM jobs WHERE id = ?1", "i", job);
    int64_t parts =
        pm_db_integer(db,
                      "SELECT total(runs) + coalesce((SELECT nodes FROM accounts WHERE job = ?1), "
                      "max(nodes)) FROM totals WHERE whole AND job IN " PM_SQL_JOB_PARTS("?1"),
                      "i", whole);

    if (parts <= EAGER_PARTS_MAX) {
        pm_accounts_refresh(db, whole);
    } else {
        pm_listing_update(db, whole, NULL, NULL);
        pm_db_change(db, "INSERT OR IGNORE INTO stale VALUES (?1)", "i", whole);
    }
}

/* The other components of a heterogeneous job have the ids that follow its own. */
static void join_components(struct pm_db *db, int64_t job, struct pm_headline component, int count)
{
    long long first = strtoll(component.job_id, NULL, 10);
    char id[24];

    component.job_id = id;
    for (int i = 1; i < count && first > 0 && first <= UINT32_MAX; i++) {
        snprintf(id, sizeof id, "%lld", first + i);
        pm_db_change(db, "UPDATE jobs SET part_of = ?1 WHERE id = ?2", "ii", job,
                     pm_record_job(db, &component));
    }
}

static void open_account(struct pm_db *db, const json_t *record, const struct pm_headline *names)
{
    int64_t job = pm_record_job(db, names);

    pm_record_complete_job(db, job, names);
    join_components(db, job, *names, (int)pm_json_number_or(record, "slurm.components", 1));
    pm_db_change(db, "REPLACE INTO accounts (job, started, ended) VALUES (?1, ?2, ?3)", "idd", job,
                 pm_json_number(record, "slurm.started_unix_s"),
                 pm_json_number(record, "slurm.ended_unix_s"));
    pm_accounts_refresh(db, job);
}

static enum pm_result store_node(struct pm_db *db, const json_t *record, const char *body,
                                 size_t size, const struct pm_headline *names, int64_t restart)
{
    int64_t user = pm_record_name(db, names->user), cluster = pm_record_name(db, names->cluster);
    const char *host = pm_json_text(record, "node.host");
    double started = pm_json_number_or(record, "node.started_unix_s",
                                       pm_json_number_or(record, "slurm.started_unix_s", 0));
    sqlite3_stmt *known =
        pm_db_row(db,
                  "SELECT id, body = ?7 FROM nodes WHERE job_id = ?1 AND user = ?2 AND host = ?3 "
                  "AND cluster = ?4 AND restart = ?5 AND (restart >= 0 OR started = ?6)",
                  "titiids", names->job_id, user, host, cluster, restart, started, body, size);

    if (known && sqlite3_column_int(known, 1))
        return PM_UNCHANGED;
    pm_db_change(db,
                 "REPLACE INTO nodes (id, job_id, user, host, cluster, restart, started, body) "
                 "VALUES (nullif(?1, 0), ?2, ?3, ?4, ?5, ?6, ?7, ?8)",
                 "ititiids", (int64_t)(known ? sqlite3_column_int64(known, 0) : 0), names->job_id,
                 user, host, cluster, restart, started, body, size);
    return known ? PM_UPDATED : PM_CREATED;
}

/* The start of a job that a node's record belongs to, if its first node has reported. */
static int64_t job_of_node(struct pm_db *db, const json_t *record, const struct pm_headline *names,
                           int64_t restart)
{
    return pm_db_integer(
        db,
        "SELECT j.id FROM jobs j JOIN accounts a ON a.job = coalesce(j.part_of, j.id) "
        "WHERE j.job_id = ?1 AND j.user = ?2 AND ?3 IN (0, j.cluster) AND "
        "(?4 = j.restart OR ?4 < 0 AND ?5 BETWEEN a.started - 5 AND a.ended + 5)",
        "tiiid", names->job_id, pm_record_name(db, names->user), pm_record_name(db, names->cluster),
        restart, pm_json_number(record, "node.started_unix_s"));
}

void pm_accounts_post(struct pm_db *db, const json_t *record, const char *body, size_t size,
                      enum pm_result *result)
{
    bool is_first = json_object_get(record, "slurm");
    int64_t restart = (int64_t)pm_json_number_or(record, "job.restart", is_first ? 0 : -1), job = 0;
    struct pm_headline names = {.restart = restart};

    *result = PM_CONFLICTING;
    if (pm_headline_read_texts(&names, record) == 0)
        *result = store_node(db, record, body, size, &names, restart);
    if (*result < PM_UNCHANGED && is_first)
        open_account(db, record, &names);
    else if (*result < PM_UNCHANGED && (job = job_of_node(db, record, &names, restart)))
        pm_accounts_follow(db, job);
    pm_headline_clear(&names);
}
