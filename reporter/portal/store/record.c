#include "reporter/portal/store/record.h"

#include <time.h>

#include "reporter/portal/store/totals.h"
#include "reporter/report/merge.h"

const char *const pm_result_names[] = {"created", "updated", "unchanged"};

/* One of a run's reports, without its body. */
struct stored {
    int64_t report; /* 0 if there is none */
    enum pm_source source;
    struct pm_precedence precedence;
};

#define STORED "SELECT id, source, status, covered, written, elapsed FROM reports "

static struct stored read_stored(sqlite3_stmt *row)
{
    if (!row)
        return (struct stored){0};
    enum pm_source source = sqlite3_column_int(row, 1);
    return (struct stored){sqlite3_column_int64(row, 0),
                           source,
                           {sqlite3_column_int(row, 2), sqlite3_column_double(row, 3),
                            source == PM_SOURCE_WHOLE, sqlite3_column_double(row, 4),
                            sqlite3_column_double(row, 5)}};
}

static struct stored shown_report(struct pm_db *db, int64_t run)
{
    return read_stored(
        pm_db_row(db, STORED "WHERE id = (SELECT report FROM runs WHERE id = ?1)", "i", run));
}

static bool is_final(const struct stored *report)
{
    return report->precedence.status == PM_STATUS_COMPLETE && report->source != PM_SOURCE_PART;
}

static bool is_better(const struct stored *a, const struct stored *b)
{
    return pm_precedence_compare(&a->precedence, &b->precedence) > 0;
}

int64_t pm_record_name(struct pm_db *db, const char *text)
{
    if (!text)
        return 0;
    int64_t id = pm_db_integer(db, "SELECT id FROM names WHERE text = ?1", "t", text);
    return id ? id : pm_db_change(db, "INSERT INTO names (text) VALUES (?1)", "t", text);
}

int64_t pm_record_folded_name(struct pm_db *db, const char *text)
{
    int64_t id = pm_db_integer(db, "SELECT id FROM names WHERE text = folded(?1)", "t", text);

    return id ? id : pm_db_change(db, "INSERT INTO names (text) VALUES (folded(?1))", "t", text);
}

/* All that comes from Slurm itself is in the key: the run_id alone is the user's to choose. */
int64_t pm_record_job(struct pm_db *db, const struct pm_headline *headline)
{
    const char *id = headline->job_id ? headline->job_id : "";
    const char *lone_run = headline->job_id ? "" : headline->run_id;
    int64_t cluster = pm_record_name(db, headline->cluster),
            user = pm_record_name(db, headline->user);
    int64_t job = pm_db_integer(db,
                                "SELECT id FROM jobs WHERE job_id = ?1 AND cluster = ?2 "
                                "AND restart = ?3 AND user = ?4 AND lone_run = ?5",
                                "tiiit", id, cluster, headline->restart, user, lone_run);

    if (job)
        return job;
    return pm_db_change(db,
                        "INSERT INTO jobs (job_id, cluster, restart, user, lone_run, name, "
                        "account, partition, array_id, array_task) "
                        "VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)",
                        "tiiittiitt", id, cluster, headline->restart, user, lone_run,
                        headline->name, pm_record_name(db, headline->account),
                        pm_record_name(db, headline->partition), headline->array_id,
                        headline->array_task);
}

void pm_record_complete_job(struct pm_db *db, int64_t job, const struct pm_headline *headline)
{
    pm_db_change(db,
                 "UPDATE jobs SET name = coalesce(name, ?2), "
                 "account = coalesce(nullif(account, 0), ?3), "
                 "partition = coalesce(nullif(partition, 0), ?4), "
                 "array_id = coalesce(array_id, ?5), array_task = coalesce(array_task, ?6) "
                 "WHERE id = ?1 AND (name IS NULL AND ?2 IS NOT NULL OR ?3 AND NOT account "
                 "OR ?4 AND NOT partition OR array_id IS NULL AND ?5 IS NOT NULL)",
                 "itiitt", job, headline->name, pm_record_name(db, headline->account),
                 pm_record_name(db, headline->partition), headline->array_id, headline->array_task);
}

/* Makes `report` the one that stands for the run. */
static void show(struct pm_db *db, const struct pm_record *record, const struct stored *report)
{
    const struct pm_headline *headline = &record->headline;
    int64_t application = pm_record_name(db, headline->application);
    /* One node that has finished does not make the run complete. */
    int status = report->precedence.status -
                 (report->precedence.status == PM_STATUS_COMPLETE && !is_final(report));

    if (record->result != PM_CREATED)
        pm_totals_subtract(db, record->job, record->run);
    pm_db_change(db,
                 "UPDATE runs SET report = ?2, step = ?3, application = ?4, status = ?5, "
                 "started = coalesce(?6, started, max(?7 - ?8, 0)), elapsed = ?8, ranks = ?9, "
                 "nodes = ?10, core_hours = ?11, lost = ?12, parallel = ?13, load_balance = ?14, "
                 "communication = ?15, digest = ?16, hosts = ?17, mpi = ?18 WHERE id = ?1",
                 "iitindddiidddddttt", record->run, report->report, headline->step, application,
                 status, headline->started, (double)time(NULL), headline->elapsed, headline->ranks,
                 headline->nodes, headline->core_hours, headline->lost, headline->parallel,
                 headline->load_balance, headline->communication, headline->digest, headline->hosts,
                 headline->mpi);
    pm_record_complete_job(db, record->job, headline);
    pm_totals_add(db, record->job, record->run, application);
    if (is_final(report) && record->result != PM_CREATED) {
        pm_db_change(db, "DELETE FROM reports WHERE run = ?1 AND id != ?2", "ii", record->run,
                     report->report);
        pm_db_change(db, "UPDATE runs SET parts_merged = parts_posted WHERE id = ?1", "i",
                     record->run);
    }
}

/* Whether the report was kept. A run has one whole report, one merge and one part for each host. */
static bool offer(struct pm_db *db, const struct pm_record *record)
{
    const struct pm_headline *headline = &record->headline;
    const char *host = record->source == PM_SOURCE_PART ? headline->host : "";
    struct stored shown = shown_report(db, record->run);
    struct stored rival =
        read_stored(pm_db_row(db, STORED "WHERE run = ?1 AND source = ?2 AND host = ?3", "int",
                              record->run, record->source, host));
    struct stored offered = {0,
                             record->source,
                             {headline->status, (double)headline->covered,
                              record->source == PM_SOURCE_WHOLE, headline->written,
                              headline->elapsed}};

    if (is_final(&shown) && (record->source == PM_SOURCE_PART || !is_better(&offered, &shown)))
        return false;
    /* A newer merge has newer parts, even if its latest time is the same. */
    if (rival.report &&
        (record->source == PM_SOURCE_MERGED ? headline->status < rival.precedence.status
                                            : !is_better(&offered, &rival)))
        return false;
    offered.report = pm_db_change(
        db,
        "REPLACE INTO reports (id, run, source, host, first_rank, status, covered, written, "
        "elapsed, body) VALUES (nullif(?1, 0), ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)",
        "iintinidds", rival.report, record->run, record->source, host, headline->first_rank,
        headline->status, headline->covered, headline->written, headline->elapsed, record->body,
        record->size);

    /* The first part stands in for the run only until there is a merge. */
    if (!shown.report || shown.report == offered.report ||
        (record->source != PM_SOURCE_PART &&
         (shown.source == PM_SOURCE_PART
              ? headline->status >= (shown.precedence.status > PM_STATUS_RUNNING)
              : is_better(&offered, &shown))))
        show(db, record, &offered);
    return true;
}

void pm_record_post(struct pm_db *db, struct pm_record *record)
{
    const struct pm_headline *headline = &record->headline;

    record->source = headline->host ? PM_SOURCE_PART : PM_SOURCE_WHOLE;
    record->job = pm_record_job(db, headline);

    sqlite3_stmt *known = pm_db_row(db, "SELECT id, ranks FROM runs WHERE run_id = ?1 AND job = ?2",
                                    "ti", headline->run_id, record->job);
    if (known && headline->host && sqlite3_column_int64(known, 1) != headline->ranks) {
        record->result = PM_CONFLICTING;
        return;
    }
    record->result = known ? PM_UPDATED : PM_CREATED;
    record->run = known ? sqlite3_column_int64(known, 0)
                        : pm_db_change(db, "INSERT INTO runs (job, run_id) VALUES (?1, ?2)", "it",
                                       record->job, headline->run_id);
    if (!offer(db, record))
        record->result = PM_UNCHANGED;
    else if (record->source == PM_SOURCE_PART)
        pm_db_change(db, "UPDATE runs SET parts_posted = parts_posted + 1 WHERE id = ?1", "i",
                     record->run);
}

void pm_record_merge(struct pm_db *db, struct pm_record *record, int64_t parts_posted)
{
    record->source = PM_SOURCE_MERGED;
    record->result = PM_UPDATED;
    record->job = pm_db_integer(db, "SELECT job FROM runs WHERE id = ?1 AND parts_merged < ?2",
                                "ii", record->run, parts_posted);
    if (!record->job)
        return;
    pm_db_change(db, "UPDATE runs SET parts_merged = ?2 WHERE id = ?1", "ii", record->run,
                 parts_posted);
    if (record->body)
        offer(db, record);
}
