#include "reporter/portal/store/database.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "reporter/base/json.h"
#include "reporter/portal/store/folding.h"
#include "reporter/portal/store/schema.h"

enum { STATEMENTS_MAX = 128, BUSY_MS = 10000 };

struct pm_db {
    sqlite3 *handle;
    bool reader, failed, full;
    struct pm_error failure;
    int prepared;
    struct {
        const char *sql;
        sqlite3_stmt *statement;
    } cache[STATEMENTS_MAX];
    sqlite3_stmt *built; /* see pm_db_query_built */
};

static bool check(struct pm_db *db, int code)
{
    if (code != SQLITE_OK && code != SQLITE_ROW && code != SQLITE_DONE && !db->failed) {
        int cause = code == SQLITE_IOERR ? sqlite3_system_errno(db->handle) : 0;

        db->failed = true;
        db->full = code == SQLITE_FULL || cause == ENOSPC || cause == EDQUOT || cause == EFBIG;
        pm_fail(&db->failure, "%s%s%s", sqlite3_errmsg(db->handle), cause ? ": " : "",
                cause ? strerror(cause) : "");
    }
    return !db->failed;
}

/* SQLite's busy handler. It retries each millisecond, to hit the short gaps that prune leaves. */
static int wait_for_lock(void *unused, int attempts)
{
    (void)unused;
    sqlite3_sleep(1);
    return attempts < BUSY_MS;
}

struct pm_db *pm_db_open(const char *path, enum pm_db_mode mode, struct pm_error *error)
{
    int flags = SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_READWRITE;
    struct pm_db *db = calloc(1, sizeof *db);
    struct pm_error cause;

    if (!db) {
        pm_fail(error, "out of memory");
        return NULL;
    }
    db->reader = mode == PM_DB_READ;
    if (mode == PM_DB_CREATE)
        flags |= SQLITE_OPEN_CREATE;
    if (check(db, sqlite3_open_v2(path, &db->handle, flags, NULL)) &&
        check(db, pm_folding_register(db->handle)))
        sqlite3_busy_handler(db->handle, wait_for_lock, NULL);
    pm_db_script(db, db->reader ? "PRAGMA cache_size = -4096"
                                : "PRAGMA cache_size = -16384; PRAGMA synchronous = FULL;"
                                  "PRAGMA wal_autocheckpoint = 4000;"
                                  "PRAGMA journal_size_limit = 67108864");
    if (pm_db_end(db, &cause) < 0 || (!db->reader && pm_schema_update(db, &cause) < 0)) {
        pm_fail(error, "%s: %s", path, cause.text);
        pm_db_close(db);
        return NULL;
    }
    return db;
}

void pm_db_close(struct pm_db *db)
{
    if (!db)
        return;
    for (int i = 0; i < db->prepared; i++)
        sqlite3_finalize(db->cache[i].statement);
    sqlite3_finalize(db->built);
    sqlite3_close(db->handle);
    free(db);
}

static sqlite3_stmt *prepare(struct pm_db *db, const char *sql)
{
    sqlite3_stmt *statement;

    for (int i = 0; i < db->prepared; i++)
        if (db->cache[i].sql == sql) {
            sqlite3_reset(db->cache[i].statement);
            return db->cache[i].statement;
        }
    if (!check(db, db->prepared == STATEMENTS_MAX ? SQLITE_INTERNAL : SQLITE_OK) ||
        !check(db, sqlite3_prepare_v2(db->handle, sql, -1, &statement, NULL)))
        return NULL;
    db->cache[db->prepared].sql = sql;
    db->cache[db->prepared++].statement = statement;
    return statement;
}

static sqlite3_stmt *bind(struct pm_db *db, sqlite3_stmt *statement, const char *types,
                          va_list values)
{
    for (int i = 1; statement && *types; i++, types++) {
        if (*types == 'i') {
            check(db, sqlite3_bind_int64(statement, i, va_arg(values, int64_t)));
        } else if (*types == 'n') {
            check(db, sqlite3_bind_int(statement, i, va_arg(values, int)));
        } else if (*types == 'd') {
            check(db, sqlite3_bind_double(statement, i, va_arg(values, double)));
        } else {
            const char *text = va_arg(values, const char *);
            int size = *types == 's' ? (int)va_arg(values, size_t) : -1;

            check(db, sqlite3_bind_text(statement, i, text, size, SQLITE_STATIC));
        }
    }
    return statement;
}

static sqlite3_stmt *start(struct pm_db *db, const char *sql, const char *types, va_list values)
{
    return bind(db, db->failed ? NULL : prepare(db, sql), types, values);
}

sqlite3_stmt *pm_db_query_built(struct pm_db *db, const char *sql, const char *types, ...)
{
    va_list values;

    if (db->built && strcmp(sqlite3_sql(db->built), sql) == 0) {
        sqlite3_reset(db->built);
    } else {
        sqlite3_finalize(db->built);
        check(db, sqlite3_prepare_v2(db->handle, sql, -1, &db->built, NULL));
    }
    va_start(values, types);
    sqlite3_stmt *rows = bind(db, db->failed ? NULL : db->built, types, values);
    va_end(values);
    return rows;
}

sqlite3_stmt *pm_db_query(struct pm_db *db, const char *sql, const char *types, ...)
{
    va_list values;

    va_start(values, types);
    sqlite3_stmt *rows = start(db, sql, types, values);
    va_end(values);
    return rows;
}

bool pm_db_next(struct pm_db *db, sqlite3_stmt *rows)
{
    if (db->failed)
        return false;
    int code = sqlite3_step(rows);
    return check(db, code) && code == SQLITE_ROW;
}

sqlite3_stmt *pm_db_row(struct pm_db *db, const char *sql, const char *types, ...)
{
    va_list values;

    va_start(values, types);
    sqlite3_stmt *rows = start(db, sql, types, values);
    va_end(values);
    return pm_db_next(db, rows) ? rows : NULL;
}

int64_t pm_db_integer(struct pm_db *db, const char *sql, const char *types, ...)
{
    va_list values;

    va_start(values, types);
    sqlite3_stmt *rows = start(db, sql, types, values);
    va_end(values);
    int64_t value = pm_db_next(db, rows) ? sqlite3_column_int64(rows, 0) : 0;
    sqlite3_reset(rows);
    return value;
}

int64_t pm_db_change(struct pm_db *db, const char *sql, const char *types, ...)
{
    va_list values;

    va_start(values, types);
    sqlite3_stmt *change = start(db, sql, types, values);
    va_end(values);
    pm_db_next(db, change);
    return db->failed ? 0 : sqlite3_last_insert_rowid(db->handle);
}

void pm_db_script(struct pm_db *db, const char *sql)
{
    if (!db->failed)
        check(db, sqlite3_exec(db->handle, sql, NULL, NULL, NULL));
}

void pm_db_begin(struct pm_db *db)
{
    pm_db_change(db, db->reader ? "BEGIN" : "BEGIN IMMEDIATE", "");
}

int pm_db_end(struct pm_db *db, struct pm_error *error)
{
    for (int i = 0; i < db->prepared; i++)
        sqlite3_reset(db->cache[i].statement);
    sqlite3_reset(db->built);
    if (!db->failed && !sqlite3_get_autocommit(db->handle))
        pm_db_change(db, "COMMIT", "");
    if (!db->failed)
        return 0;
    /* After some failures SQLite has rolled back by itself. */
    if (db->handle && !sqlite3_get_autocommit(db->handle))
        sqlite3_exec(db->handle, "ROLLBACK", NULL, NULL, NULL);
    db->failed = false;
    *error = db->failure;
    return -1;
}

bool pm_db_was_full(const struct pm_db *db)
{
    return db->full;
}

double pm_db_real(sqlite3_stmt *row, int column)
{
    if (sqlite3_column_type(row, column) == SQLITE_NULL)
        return NAN;
    return sqlite3_column_double(row, column);
}

static json_t *column_value(sqlite3_stmt *row, int column)
{
    switch (sqlite3_column_type(row, column)) {
    case SQLITE_INTEGER:
        return json_integer(sqlite3_column_int64(row, column));
    case SQLITE_FLOAT:
        return pm_json_real(sqlite3_column_double(row, column));
    case SQLITE_TEXT:
        return json_string((const char *)sqlite3_column_text(row, column));
    default:
        return json_null();
    }
}

json_t *pm_db_object(sqlite3_stmt *row)
{
    json_t *object = json_object();

    for (int i = 0; i < sqlite3_column_count(row); i++) {
        char path[64], *key = path, *dot;
        json_t *owner = object;

        snprintf(path, sizeof path, "%s", sqlite3_column_name(row, i));
        for (; (dot = strchr(key, '.')); key = dot + 1) {
            *dot = '\0';
            if (!json_object_get(owner, key))
                json_object_set_new(owner, key, json_object());
            owner = json_object_get(owner, key);
        }
        json_object_set_new(owner, key, column_value(row, i));
    }
    return object;
}
