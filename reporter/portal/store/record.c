#include "reporter/portal/store/record.h"

#include <time.h>

#include "reporter/portal/store/totals.h"

const char *const pm_result_names[] = {"created", "updated", "unchanged"};

/* What decides between two reports of one run. */
struct standing {
    int64_t report; /* 0 if there is none */
    enum pm_source source;
    int status;
    int64_t covered;
    double written, elapsed;
};

#define STANDING "SELECT id, source, status, covered, written, elapsed FROM reports "

static struct standing read_standing(sqlite3_stmt *row)
{
    if (!row)
        return (struct standing){0};
    return (struct standing){sqlite3_column_int64(row, 0),  sqlite3_column_int(row, 1),
                             sqlite3_column_int(row, 2),    sqlite3_column_int64(row, 3),
                             sqlite3_column_double(row, 4), sqlite3_column_double(row, 5)};
}

static struct standing shown_report(struct pm_db *db, int64_t run)
{
    return read_standing(
        pm_db_row(db, STANDING "WHERE id = (SELECT report FROM runs WHERE id = ?1)", "i", run));
}

static bool is_final(const struct standing *standing)
{
    return standing->status == PM_STATUS_COMPLETE && standing->source != PM_SOURCE_PART;
}

/* A strict order, so that the order of arrival does not matter and a repeat changes nothing. */
static bool is_better(const struct standing *a, const struct standing *b)
{
    if (a->status != b->status)
        return a->status > b->status;
    if (a->covered != b->covered)
        return a->covered > b->covered;
    /* Only the reduction inside MPI_Finalize sees all ranks at once. */
    if (a->source != b->source && a->status == PM_STATUS_COMPLETE)
        return a->source == PM_SOURCE_WHOLE;
    if (a->written != b->written)
        return a->written > b->written;
    return a->elapsed > b->elapsed;
}

static int64_t name_id(struct pm_db *db, const char *text)
{
    if (!text)
        return 0;
    int64_t id = pm_db_integer(db, "SELECT id FROM names WHERE text = ?1", "t", text);
    return id ? id : pm_db_change(db, "INSERT INTO names (text) VALUES (?1)", "t", text);
}

/* All that Slurm vouches for is in the key: the run_id alone is the user's to choose. */
static int64_t find_job(struct pm_db *db, const struct pm_headline *headline)
{
    const char *id = headline->job_id ? headline->job_id : "";
    const char *lone_run = headline->job_id ? "" : headline->run_id;
    int64_t cluster = name_id(db, headline->cluster), user = name_id(db, headline->user);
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
                        headline->name, name_id(db, headline->account),
                        name_id(db, headline->partition), headline->array_id, headline->array_task);
}

/* The first report of a job may have come without these. */
static void complete_job(struct pm_db *db, int64_t job, const struct pm_headline *headline)
{
    pm_db_change(db,
                 "UPDATE jobs SET name = coalesce(name, ?2), "
                 "account = coalesce(nullif(account, 0), ?3), "
                 "partition = coalesce(nullif(partition, 0), ?4), "
                 "array_id = coalesce(array_id, ?5), array_task = coalesce(array_task, ?6) "
                 "WHERE id = ?1 AND (name IS NULL AND ?2 IS NOT NULL OR ?3 AND NOT account "
                 "OR ?4 AND NOT partition OR array_id IS NULL AND ?5 IS NOT NULL)",
                 "itiitt", job, headline->name, name_id(db, headline->account),
                 name_id(db, headline->partition), headline->array_id, headline->array_task);
}

/* Makes `report` the one that stands for the run. */
static void show(struct pm_db *db, const struct pm_record *record, const struct standing *report)
{
    const struct pm_headline *headline = &record->headline;
    int64_t application = name_id(db, headline->application);
    /* One node that has finished does not make the run complete. */
    int status = report->status - (report->status == PM_STATUS_COMPLETE && !is_final(report));

    if (record->result != PM_CREATED)
        pm_totals_subtract(db, record->job, record->run);
    pm_db_change(db,
                 "UPDATE runs SET report = ?2, step = ?3, application = ?4, status = ?5, "
                 "started = coalesce(?6, started, max(?7 - ?8, 0)), elapsed = ?8, ranks = ?9, "
                 "nodes = ?10, core_hours = ?11, lost = ?12, parallel = ?13, load_balance = ?14, "
                 "communication = ?15 WHERE id = ?1",
                 "iitindddiiddddd", record->run, report->report, headline->step, application,
                 status, headline->started, (double)time(NULL), headline->elapsed, headline->ranks,
                 headline->nodes, headline->core_hours, headline->lost, headline->parallel,
                 headline->load_balance, headline->communication);
    complete_job(db, record->job, headline);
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
    struct standing shown = shown_report(db, record->run);
    struct standing rival =
        read_standing(pm_db_row(db, STANDING "WHERE run = ?1 AND source = ?2 AND host = ?3", "int",
                                record->run, record->source, host));
    struct standing offered = {.source = record->source,
                               .status = headline->status,
                               .covered = headline->covered,
                               .written = headline->written,
                               .elapsed = headline->elapsed};

    if (is_final(&shown) && (record->source == PM_SOURCE_PART || !is_better(&offered, &shown)))
        return false;
    /* A newer merge has newer parts, even if its latest time is the same. */
    if (rival.report && (record->source == PM_SOURCE_MERGED ? offered.status < rival.status
                                                            : !is_better(&offered, &rival)))
        return false;
    offered.report = pm_db_change(
        db,
        "REPLACE INTO reports (id, run, source, host, first_rank, status, covered, written, "
        "elapsed, body) VALUES (nullif(?1, 0), ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)",
        "iintinidds", rival.report, record->run, record->source, host, headline->first_rank,
        offered.status, offered.covered, offered.written, offered.elapsed, record->body,
        record->size);

    /* The first part stands in for the run only until there is a merge. */
    if (!shown.report || shown.report == offered.report ||
        (record->source != PM_SOURCE_PART &&
         (shown.source == PM_SOURCE_PART ? offered.status >= (shown.status > PM_STATUS_RUNNING)
                                         : is_better(&offered, &shown))))
        show(db, record, &offered);
    return true;
}

void pm_record_post(struct pm_db *db, struct pm_record *record)
{
    const struct pm_headline *headline = &record->headline;

    record->source = headline->host ? PM_SOURCE_PART : PM_SOURCE_WHOLE;
    record->job = find_job(db, headline);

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
