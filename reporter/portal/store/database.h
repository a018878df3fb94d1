/* One SQLite connection, for one thread at a time.
 *
 * A failure sticks: later calls do nothing and find no rows, so a caller checks once, at the end.
 * In `types`, each letter binds the next argument to ?1, ?2, ...:
 *   i  int64_t      n  int      d  double (NAN is NULL)      t  const char * (may be NULL)
 *   s  const char *, then its size_t length
 * Bound text must outlive the statement's last row. */
#ifndef PM_DATABASE_H
#define PM_DATABASE_H

#include <jansson.h>
#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>

#include "reporter/base/error.h"

enum pm_db_mode { PM_DB_READ, PM_DB_WRITE, PM_DB_CREATE };

struct pm_db;

/* A connection that may write brings the schema up to date, and syncs every commit. */
struct pm_db *pm_db_open(const char *path, enum pm_db_mode mode, struct pm_error *error);
void pm_db_close(struct pm_db *db);

/* Starts a statement. `sql` must be a literal: its address names the prepared statement. */
sqlite3_stmt *pm_db_query(struct pm_db *db, const char *sql, const char *types, ...);

/* The same for text that is put together at run time. It ends the last such statement. */
sqlite3_stmt *pm_db_query_built(struct pm_db *db, const char *sql, const char *types, ...);

/* Moves to the next row. */
bool pm_db_next(struct pm_db *db, sqlite3_stmt *rows);

/* The first row of a statement, or NULL. */
sqlite3_stmt *pm_db_row(struct pm_db *db, const char *sql, const char *types, ...);

/* The first column of the first row, or 0. */
int64_t pm_db_integer(struct pm_db *db, const char *sql, const char *types, ...);

/* Runs a change. After an INSERT the result is the new row's id. */
int64_t pm_db_change(struct pm_db *db, const char *sql, const char *types, ...);

/* Runs statements that need no arguments. */
void pm_db_script(struct pm_db *db, const char *sql);

/* Starts a transaction that writes, or that only reads if the connection is a reader's. */
void pm_db_begin(struct pm_db *db);

/* Commits, or after a failure rolls back and reports it. Either way the connection is clean. */
int pm_db_end(struct pm_db *db, struct pm_error *error);

/* Whether the failure that pm_db_end last reported was a lack of space. */
bool pm_db_was_full(const struct pm_db *db);

/* A column, with NAN for NULL. */
double pm_db_real(sqlite3_stmt *row, int column);

/* The row as an object. A column named "job.id" becomes "id" inside "job". */
json_t *pm_db_object(sqlite3_stmt *row);

#endif
