#include "reporter/portal/store/upkeep.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "reporter/base/file.h"
#include "reporter/portal/store/listing.h"

enum { ROWS_PER_TRANSACTION = 1000, PAUSE_US = 25000 };

static const char unused_names[] =
    "DELETE FROM names WHERE id NOT IN (SELECT application FROM totals "
    "UNION SELECT user FROM jobs UNION SELECT account FROM jobs UNION SELECT partition FROM jobs "
    "UNION SELECT cluster FROM jobs UNION SELECT user FROM nodes UNION SELECT cluster FROM nodes "
    "UNION SELECT name FROM tags)";

static int sync_path(const char *path, struct pm_error *error)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    int result = file < 0 || fsync(file) < 0 ? pm_fail(error, "cannot sync %s: %m", path) : 0;

    if (file >= 0)
        close(file);
    return result;
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;

    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

int pm_upkeep_backup(const char *path, const char *copy, struct pm_error *error)
{
    char temporary[PATH_MAX];
    struct stat existing;
    struct pm_error cause;
    int result = -1;

    if (is_same_file(path, copy))
        return pm_fail(error, "%s is the database itself", copy);
    if (pm_file_is_descriptor(copy) || (stat(copy, &existing) == 0 && !S_ISREG(existing.st_mode)))
        return pm_fail(error, "%s is not a plain file", copy);
    /* As a reader, so that a newer release can back up a database before it upgrades it. */
    struct pm_db *db = pm_db_open(path, PM_DB_READ, error);
    if (!db)
        return -1;
    snprintf(temporary, sizeof temporary, "%s.XXXXXX", copy);
    int file = mkstemp(temporary);
    if (file < 0) {
        pm_fail(error, "cannot write %s: %m", copy);
        pm_db_close(db);
        return -1;
    }
    close(file);
    pm_db_change(db, "VACUUM INTO ?1", "t", temporary);
    if (pm_db_end(db, &cause) < 0)
        pm_fail(error, "cannot copy %s to %s: %s", path, copy, cause.text);
    else if (sync_path(temporary, error) == 0)
        result = rename(temporary, copy) < 0 ? pm_fail(error, "cannot write %s: %m", copy) : 0;
    pm_db_close(db);
    if (result < 0) {
        unlink(temporary);
        return -1;
    }
    return sync_path(dirname(temporary), error);
}

static void remove_job(struct pm_db *db, int64_t job)
{
    pm_listing_remove(db, job);
    pm_db_change(db, "DELETE FROM reports WHERE run IN (SELECT id FROM runs WHERE job = ?1)", "i",
                 job);
    pm_db_change(db, "DELETE FROM runs WHERE job = ?1", "i", job);
    pm_db_change(db, "DELETE FROM totals WHERE job = ?1", "i", job);
    pm_db_change(db, "DELETE FROM accounts WHERE job = ?1", "i", job);
    /* A component that has runs has its own row of totals, and goes with that. */
    pm_db_change(db,
                 "DELETE FROM jobs WHERE part_of = ?1 AND "
                 "NOT EXISTS (SELECT 1 FROM totals WHERE job = jobs.id)",
                 "i", job);
    pm_db_change(db, "DELETE FROM jobs WHERE id = ?1", "i", job);
}

/* Goes on after row `*after` of totals, which is 0 again at the end. */
static void prune_some(struct pm_db *db, double before, bool dry_run, int64_t *after,
                       struct pm_pruned *pruned)
{
    for (int64_t stop = pruned->jobs + pruned->runs + ROWS_PER_TRANSACTION;
         pruned->jobs + pruned->runs < stop;) {
        sqlite3_stmt *row = pm_db_row(
            db, "SELECT id, job, runs FROM totals WHERE id > ?1 AND whole AND ended < ?2 LIMIT 1",
            "id", *after, before);

        *after = row ? sqlite3_column_int64(row, 0) : 0;
        if (!row)
            return;
        pruned->jobs++;
        pruned->runs += sqlite3_column_int64(row, 2);
        if (!dry_run)
            remove_job(db, sqlite3_column_int64(row, 1));
    }
}

/* Removes the nodes' records that no job has, such as those of the jobs that have just gone. Goes
 * on after row `*after`, which is 0 again at the end. */
static void prune_nodes(struct pm_db *db, double before, int64_t *after)
{
    int64_t last = pm_db_integer(
        db, "SELECT max(id) FROM (SELECT id FROM nodes WHERE id > ?1 ORDER BY id LIMIT ?2)", "in",
        *after, ROWS_PER_TRANSACTION);

    pm_db_change(db,
                 "DELETE FROM nodes WHERE id > ?1 AND id <= ?2 AND started < ?3 AND NOT EXISTS "
                 "(SELECT 1 FROM jobs j WHERE j.job_id = nodes.job_id AND j.user = nodes.user "
                 "AND nodes.restart IN (-1, j.restart))",
                 "iid", *after, last, before);
    *after = last;
}

int pm_upkeep_prune(const char *path, double before, bool dry_run, struct pm_pruned *pruned,
                    struct pm_error *error)
{
    struct pm_db *db = pm_db_open(path, dry_run ? PM_DB_READ : PM_DB_WRITE, error);
    int64_t after = 0;
    int result;

    if (!db)
        return -1;
    *pruned = (struct pm_pruned){0};
    do {
        pm_db_begin(db);
        prune_some(db, before, dry_run, &after, pruned);
        result = pm_db_end(db, error);
        /* Pause, so that the portal can take SQLite's lock, which has no queue. */
        if (after && !dry_run)
            usleep(PAUSE_US);
    } while (after && result == 0);
    while (!dry_run && result == 0) {
        pm_db_begin(db);
        prune_nodes(db, before, &after);
        /* Retention also covers the names of people who have no job left. */
        if (!after && pruned->jobs)
            pm_db_script(db, unused_names);
        result = pm_db_end(db, error);
        if (!after)
            break;
        usleep(PAUSE_US);
    }
    pm_db_close(db);
    return result;
}
