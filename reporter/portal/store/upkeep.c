#include "reporter/portal/store/upkeep.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "reporter/portal/store/database.h"

enum { RUNS_PER_TRANSACTION = 2000, PAUSE_US = 25000 };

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
    if (stat(copy, &existing) == 0 && !S_ISREG(existing.st_mode))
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
    pm_db_change(db, "DELETE FROM reports WHERE run IN (SELECT id FROM runs WHERE job = ?1)", "i",
                 job);
    pm_db_change(db, "DELETE FROM runs WHERE job = ?1", "i", job);
    pm_db_change(db, "DELETE FROM totals WHERE job = ?1", "i", job);
    pm_db_change(db, "DELETE FROM jobs WHERE id = ?1", "i", job);
}

/* Goes on after row `*after` of totals, which is 0 again at the end. */
static void prune_some(struct pm_db *db, double before, bool dry_run, int64_t *after,
                       struct pm_pruned *pruned)
{
    for (int64_t stop = pruned->runs + RUNS_PER_TRANSACTION; pruned->runs < stop;) {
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
        /* Retention also covers the names of people who have no job left. */
        if (!after && !dry_run && pruned->jobs)
            pm_db_script(db, "DELETE FROM names WHERE id NOT IN (SELECT application FROM totals "
                             "UNION SELECT user FROM jobs UNION SELECT account FROM jobs "
                             "UNION SELECT partition FROM jobs UNION SELECT cluster FROM jobs)");
        result = pm_db_end(db, error);
        /* SQLite's lock has no queue: the portal gets it only if it is free when it next looks. */
        if (after && !dry_run)
            usleep(PAUSE_US);
    } while (after && result == 0);
    pm_db_close(db);
    return result;
}
