#include "reporter/portal/store/catalog.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "reporter/portal/store/sql.h"

/* Row r is blocks[r / BLOCK][r % BLOCK]. Blocks whose jobs have all been pruned are NULL. */
enum { BLOCK = 8192, RANKS_MAX = (1 << 28) - 1 };

struct pm_catalog {
    pthread_rwlock_t lock;
    struct pm_entry **blocks;
    size_t block_count;
    atomic_size_t jobs;
};

struct pm_catalog *pm_catalog_create(void)
{
    struct pm_catalog *catalog = calloc(1, sizeof *catalog);

    /* Overlapping scans must not keep posts waiting. */
    if (catalog)
        catalog->lock = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    return catalog;
}

static void empty(struct pm_catalog *catalog)
{
    for (size_t i = 0; i < catalog->block_count; i++)
        free(catalog->blocks[i]);
    catalog->block_count = 0;
    catalog->jobs = 0;
}

void pm_catalog_destroy(struct pm_catalog *catalog)
{
    if (!catalog)
        return;
    empty(catalog);
    free(catalog->blocks);
    pthread_rwlock_destroy(&catalog->lock);
    free(catalog);
}

static struct pm_entry *make_entry(struct pm_catalog *catalog, uint32_t row)
{
    size_t block = row / BLOCK;

    if (block >= catalog->block_count) {
        struct pm_entry **blocks =
            reallocarray(catalog->blocks, block + 1, sizeof(struct pm_entry *));

        if (!blocks)
            return NULL;
        catalog->blocks = blocks;
        while (catalog->block_count <= block)
            blocks[catalog->block_count++] = NULL;
    }
    if (!catalog->blocks[block])
        catalog->blocks[block] = calloc(BLOCK, sizeof(struct pm_entry));
    return catalog->blocks[block] ? &catalog->blocks[block][row % BLOCK] : NULL;
}

#define ENTRIES                                                                                    \
    "SELECT j.user, j.account, j.partition, t.application, j.cluster, t.id, t.started, "           \
    "t.parallel_sum / t.parallel_weight, t.core_hours, t.lost, t.ended - t.started, t.ranks, "     \
    "t.whole, t.share AND t.runs, " PM_SQL_JOB_STATUS " FROM totals t JOIN jobs j ON j.id = t.job"

static int take_rows(struct pm_catalog *catalog, struct pm_db *db, sqlite3_stmt *rows)
{
    while (pm_db_next(db, rows)) {
        int column = PM_FIELDS;
        struct pm_entry *entry = make_entry(catalog, sqlite3_column_int64(rows, column++));

        if (!entry)
            return -1;
        bool counted = entry->whole;
        for (int field = 0; field < PM_FIELDS; field++)
            entry->names[field] = sqlite3_column_int64(rows, field);
        entry->started = fmin(fmax(sqlite3_column_double(rows, column++), 0), UINT32_MAX);
        entry->efficiency = pm_db_real(rows, column++);
        entry->core_hours = fmax(sqlite3_column_double(rows, column++), 0);
        entry->lost = fmax(sqlite3_column_double(rows, column++), 0);
        entry->elapsed = fmax(sqlite3_column_double(rows, column++), 0);
        entry->ranks = fmin(sqlite3_column_double(rows, column++), RANKS_MAX);
        entry->whole = sqlite3_column_int(rows, column++);
        entry->share = sqlite3_column_int(rows, column++);
        entry->status = sqlite3_column_int(rows, column);
        if (entry->whole && !counted)
            catalog->jobs++;
    }
    return 0;
}

int pm_catalog_load(struct pm_catalog *catalog, struct pm_db *db)
{
    pthread_rwlock_wrlock(&catalog->lock);
    empty(catalog);
    int result = take_rows(catalog, db, pm_db_query(db, ENTRIES, ""));
    pthread_rwlock_unlock(&catalog->lock);
    return result;
}

int pm_catalog_refresh(struct pm_catalog *catalog, struct pm_db *db, int64_t job)
{
    pthread_rwlock_wrlock(&catalog->lock);
    int result = take_rows(catalog, db, pm_db_query(db, ENTRIES " WHERE t.job = ?1", "i", job));
    pthread_rwlock_unlock(&catalog->lock);
    return result;
}

size_t pm_catalog_jobs(const struct pm_catalog *catalog)
{
    return catalog->jobs;
}

static int select_job(struct pm_selection *selection, struct pm_db *db, const char *job)
{
    sqlite3_stmt *rows =
        pm_db_query(db, "SELECT id FROM totals WHERE job IN " PM_SQL_JOBS_NAMED("?1"), "t", job);
    size_t room = 0;

    selection->only_rows = true;
    while (pm_db_next(db, rows)) {
        if (selection->row_count == room) {
            room = 2 * room + 16;
            uint32_t *larger = reallocarray(selection->rows, room, sizeof *larger);
            if (!larger)
                return -1;
            selection->rows = larger;
        }
        selection->rows[selection->row_count++] = sqlite3_column_int64(rows, 0);
    }
    return 0;
}

int pm_selection_init(struct pm_selection *selection, struct pm_db *db,
                      const struct pm_filter *filter)
{
    *selection = (struct pm_selection){
        .by_application = filter->names[PM_FIELD_APPLICATION] != NULL,
        .status = filter->status,
        .from = filter->from,
        .to = filter->to < 0 ? INT64_MAX : filter->to,
        .min_efficiency = filter->min_efficiency,
        .max_efficiency = filter->max_efficiency,
    };
    for (int field = 0; field < PM_FIELDS; field++) {
        if (!filter->names[field])
            continue;
        selection->names[field] =
            pm_db_integer(db, "SELECT " PM_SQL_NAME_ID("?1"), "t", filter->names[field]);
        if (!selection->names[field]) {
            selection->only_rows = true;
            return 0;
        }
    }
    return filter->job ? select_job(selection, db, filter->job) : 0;
}

void pm_selection_clear(struct pm_selection *selection)
{
    free(selection->rows);
    selection->rows = NULL;
}

static inline bool is_selected(const struct pm_selection *selection, const struct pm_entry *entry)
{
    for (int field = 0; field < PM_FIELDS; field++)
        if (selection->names[field] && selection->names[field] != entry->names[field])
            return false;
    return (selection->by_application ? entry->share : entry->whole) &&
           entry->started >= selection->from && entry->started <= selection->to &&
           (selection->status < 0 || selection->status == entry->status) &&
           (isnan(selection->min_efficiency) || entry->efficiency >= selection->min_efficiency) &&
           (isnan(selection->max_efficiency) || entry->efficiency <= selection->max_efficiency);
}

static void scan_rows(const struct pm_catalog *catalog, const struct pm_selection *selection,
                      pm_visitor *visit, void *context)
{
    for (size_t i = 0; i < selection->row_count; i++) {
        uint32_t row = selection->rows[i];
        const struct pm_entry *block =
            row / BLOCK < catalog->block_count ? catalog->blocks[row / BLOCK] : NULL;

        if (block && is_selected(selection, &block[row % BLOCK]))
            visit(context, row, &block[row % BLOCK]);
    }
}

void pm_catalog_scan(struct pm_catalog *catalog, const struct pm_selection *selection,
                     bool oldest_first, pm_visitor *visit, void *context)
{
    const struct pm_selection wanted = *selection; /* a copy can stay in registers */

    pthread_rwlock_rdlock(&catalog->lock);
    size_t count = catalog->block_count;
    scan_rows(catalog, selection, visit, context);
    pthread_rwlock_unlock(&catalog->lock);

    /* The lock is held for one block at a time, so that a commit never waits for a whole scan. */
    for (size_t step = 0; step < count && !wanted.only_rows; step++) {
        size_t number = oldest_first ? step : count - 1 - step;

        pthread_rwlock_rdlock(&catalog->lock);
        const struct pm_entry *block =
            number < catalog->block_count ? catalog->blocks[number] : NULL;
        for (int i = 0; block && i < BLOCK; i++) {
            int place = oldest_first ? i : BLOCK - 1 - i;

            if (is_selected(&wanted, &block[place]))
                visit(context, number * BLOCK + place, &block[place]);
        }
        pthread_rwlock_unlock(&catalog->lock);
    }
}
