#include "reporter/portal/store/schema.h"

#include <inttypes.h>

enum { APPLICATION_ID = 0x706f706d /* "popm" */ };

/* Step i leads from version i to version i + 1. A released step never changes.
 *
 * names    Each cluster, user, account, partition and application once. Id 0 means none.
 * jobs     One start of one job by one user. A run outside Slurm is a job with an empty job_id,
 *          told apart by lone_run.
 * runs     The headline figures of the report that stands for the run. Its parts need merging
 *          while parts_posted is ahead of parts_merged.
 * reports  The JSON as it was posted: a whole run, or one host's part; or the merge of the parts.
 * totals   Sums over a job's runs. One row has `whole`; each application has a row with `share`.
 *          For the usual job with one application they are the same row.
 * nodes    Each node's record of a job, as it was posted. The restart is -1 if it is not known.
 * accounts The figures of the jobs whose allocation is known, which take the place of the totals'
 *          in the lists. The other components of a heterogeneous job have no account, and are
 *          `part_of` the first.
 * stale    The jobs whose account, classes and tags lag behind their runs and nodes.
 *
 * The rest follows from those, and serves the lists and overviews.
 *
 * listed   For each row of `totals`, all that a list filters and sorts by. The name and the state
 * are keys that ignore letter case. The five classes are shares of the lost hours, and `loss`
 *          numbers the largest. A job's GPU-hours count for its main application.
 * tags     A row's findings, each with its cost, and its nodes, each with its excess if it has one.
 * sums     See sums.h.
 */
static const char *const steps[] = {
    "PRAGMA application_id = 0x706f706d;"
    "CREATE TABLE names (id INTEGER PRIMARY KEY AUTOINCREMENT, text TEXT NOT NULL UNIQUE);"

    "CREATE TABLE jobs (id INTEGER PRIMARY KEY AUTOINCREMENT,"
    " job_id TEXT NOT NULL, cluster INTEGER NOT NULL, restart INTEGER NOT NULL,"
    " user INTEGER NOT NULL, lone_run TEXT NOT NULL, name TEXT,"
    " account INTEGER NOT NULL, partition INTEGER NOT NULL, array_id TEXT, array_task TEXT);"
    "CREATE UNIQUE INDEX jobs_by_id ON jobs (job_id, cluster, restart, user, lone_run);"
    "CREATE INDEX jobs_by_task ON jobs (array_id || '_' || array_task)"
    " WHERE array_id IS NOT NULL;"
    "CREATE INDEX jobs_by_user ON jobs (user);"

    "CREATE TABLE runs (id INTEGER PRIMARY KEY AUTOINCREMENT,"
    " job INTEGER NOT NULL, run_id TEXT NOT NULL, report INTEGER NOT NULL DEFAULT 0,"
    " parts_posted INTEGER NOT NULL DEFAULT 0, parts_merged INTEGER NOT NULL DEFAULT 0,"
    " step TEXT, application INTEGER, status INTEGER, started REAL, elapsed REAL,"
    " ranks INTEGER, nodes INTEGER, core_hours REAL, lost REAL,"
    " parallel REAL, load_balance REAL, communication REAL);"
    "CREATE UNIQUE INDEX runs_by_id ON runs (run_id, job);"
    "CREATE INDEX runs_by_job ON runs (job);"
    "CREATE INDEX runs_to_merge ON runs (id) WHERE parts_posted > parts_merged;"

    "CREATE TABLE reports (id INTEGER PRIMARY KEY,"
    " run INTEGER NOT NULL, source INTEGER NOT NULL, host TEXT NOT NULL,"
    " first_rank INTEGER NOT NULL, status INTEGER NOT NULL, covered INTEGER NOT NULL,"
    " written REAL NOT NULL, elapsed REAL NOT NULL, body TEXT NOT NULL);"
    "CREATE UNIQUE INDEX reports_by_run ON reports (run, source, host);"

    "CREATE TABLE totals (id INTEGER PRIMARY KEY AUTOINCREMENT,"
    " job INTEGER NOT NULL, application INTEGER NOT NULL,"
    " whole INTEGER NOT NULL, share INTEGER NOT NULL,"
    " runs INTEGER DEFAULT 0, running INTEGER DEFAULT 0, partial INTEGER DEFAULT 0,"
    " main_run INTEGER DEFAULT 0, started REAL, ended REAL, ranks INTEGER, nodes INTEGER,"
    " core_hours REAL DEFAULT 0, lost REAL DEFAULT 0,"
    " parallel_sum REAL DEFAULT 0, parallel_weight REAL DEFAULT 0,"
    " load_balance_sum REAL DEFAULT 0, load_balance_weight REAL DEFAULT 0,"
    " communication_sum REAL DEFAULT 0, communication_weight REAL DEFAULT 0);"
    "CREATE INDEX totals_by_job ON totals (job);"
    "PRAGMA user_version = 1;",

    "ALTER TABLE runs ADD COLUMN digest TEXT;"
    "ALTER TABLE runs ADD COLUMN hosts TEXT;"
    "ALTER TABLE runs ADD COLUMN mpi TEXT;"
    "ALTER TABLE jobs ADD COLUMN part_of INTEGER;"
    "CREATE INDEX jobs_by_whole ON jobs (part_of) WHERE part_of IS NOT NULL;"
    "CREATE INDEX jobs_by_array ON jobs (array_id) WHERE array_id IS NOT NULL;"

    "CREATE TABLE nodes (id INTEGER PRIMARY KEY, job_id TEXT NOT NULL, user INTEGER NOT NULL,"
    " host TEXT NOT NULL, cluster INTEGER NOT NULL, restart INTEGER NOT NULL,"
    " started REAL NOT NULL, body TEXT NOT NULL);"
    "CREATE INDEX nodes_by_job ON nodes (job_id, user, host);"

    "CREATE TABLE accounts (job INTEGER PRIMARY KEY, started REAL NOT NULL, ended REAL NOT NULL,"
    " incomplete INTEGER NOT NULL DEFAULT 0, state TEXT,"
    " elapsed REAL, cpus INTEGER, nodes INTEGER, core_hours REAL, lost REAL, analysed REAL,"
    " gpus INTEGER, gpu_used REAL, gpu_lost REAL);"
    "CREATE TABLE stale (job INTEGER PRIMARY KEY);"

    "CREATE TABLE listed (id INTEGER PRIMARY KEY, whole INTEGER, share INTEGER,"
    " user INTEGER, account INTEGER, partition INTEGER, application INTEGER, cluster INTEGER,"
    " name INTEGER, state INTEGER, status INTEGER, started INTEGER, efficiency REAL,"
    " parallel REAL, analysed REAL, core_hours REAL, lost REAL, elapsed REAL, ranks INTEGER,"
    " loss INTEGER DEFAULT 0, idle REAL, blocked REAL, load_imbalance REAL, communication REAL,"
    " openmp REAL, gpu_used REAL, gpu_lost REAL);"
    "CREATE INDEX listed_by_started ON listed (started, id, whole);"
    "CREATE INDEX listed_by_user ON listed (user, started);"
    "CREATE INDEX listed_by_account ON listed (account, started);"
    "CREATE INDEX listed_by_partition ON listed (partition, started);"
    "CREATE INDEX listed_by_application ON listed (application, started);"
    "CREATE INDEX listed_by_cluster ON listed (cluster, started);"
    "CREATE INDEX listed_by_name ON listed (name, started);"
    "CREATE INDEX listed_by_state ON listed (state, started);"
    "CREATE INDEX listed_by_status ON listed (status, started);"
    "CREATE INDEX listed_by_loss ON listed (loss, started);"
    "CREATE INDEX listed_by_efficiency ON listed (efficiency, started, id, whole);"
    "CREATE INDEX listed_by_core_hours ON listed (core_hours, started, id, whole);"
    "CREATE INDEX listed_by_lost ON listed (lost, started, id, whole);"
    "CREATE INDEX listed_by_elapsed ON listed (elapsed, started, id, whole);"
    "CREATE INDEX listed_by_ranks ON listed (ranks, started, id, whole);"
    "CREATE INDEX listed_by_gpu_lost ON listed (gpu_lost, started, id, whole);"

    "CREATE TABLE tags (id INTEGER, dimension INTEGER, name INTEGER, started INTEGER, value REAL,"
    " PRIMARY KEY (id, dimension, name)) WITHOUT ROWID;"
    "CREATE INDEX tags_by_name ON tags (dimension, name, started);"

    "CREATE TABLE sums (level INTEGER, period INTEGER, dimension INTEGER, name INTEGER,"
    " cluster INTEGER, partition INTEGER, jobs INTEGER, core_hours REAL, lost REAL, analysed REAL,"
    " useful REAL, measured REAL, idle REAL, blocked REAL, load_imbalance REAL,"
    " communication REAL, openmp REAL, gpu_used REAL, gpu_lost REAL, value REAL,"
    " PRIMARY KEY (level, period, dimension, name, cluster, partition)) WITHOUT ROWID;"
    "CREATE TRIGGER sums_emptied AFTER UPDATE ON sums WHEN new.jobs = 0 BEGIN DELETE FROM sums"
    " WHERE (level, period, dimension, name, cluster, partition) ="
    " (new.level, new.period, new.dimension, new.name, new.cluster, new.partition); END;"
    "PRAGMA user_version = 2;",
};
enum { VERSION = sizeof steps / sizeof *steps };

bool pm_schema_is_current(struct pm_db *db)
{
    return pm_db_integer(db, "PRAGMA application_id", "") == APPLICATION_ID &&
           pm_db_integer(db, "PRAGMA user_version", "") == VERSION;
}

int pm_schema_update(struct pm_db *db, struct pm_error *error)
{
    int64_t owner = pm_db_integer(db, "PRAGMA application_id", "");
    int64_t tables = pm_db_integer(db, "SELECT count(*) FROM sqlite_master", "");
    int64_t version = pm_db_integer(db, "PRAGMA user_version", "");

    if (pm_db_end(db, error) < 0)
        return -1;
    if (version < 0 || (owner != APPLICATION_ID && (owner || tables || version)))
        return pm_fail(error, "this is not a popmeter database");
    if (version > VERSION)
        return pm_fail(error,
                       "the database has version %" PRId64 ", and this release reads up to %d; "
                       "use the later release, or a backup from before the upgrade",
                       version, VERSION);
    pm_db_script(db, "PRAGMA journal_mode = WAL");
    if (version < VERSION) {
        pm_db_begin(db);
        /* Again under the lock: another process may have been first. */
        for (version = pm_db_integer(db, "PRAGMA user_version", ""); version < VERSION; version++)
            pm_db_script(db, steps[version]);
    }
    return pm_db_end(db, error);
}
