#include "reporter/portal/store/catalog.h"

#include <endian.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "reporter/portal/store/sql.h"

enum { STATUS = 3, WHOLE = 4, SHARE = 8 }; /* the bits of a row's flags */

/* With a lock for each block, posts and scans seldom meet. */
struct shelf {
    pthread_rwlock_t lock;
    struct pm_block block;
};

struct pm_catalog {
    pthread_rwlock_t lock;  /* of the array */
    struct shelf **shelves; /* NULL where all jobs have been pruned */
    size_t shelf_count;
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
    for (size_t i = 0; i < catalog->shelf_count; i++)
        free(catalog->shelves[i]);
    catalog->shelf_count = 0;
    catalog->jobs = 0;
}

void pm_catalog_destroy(struct pm_catalog *catalog)
{
    if (!catalog)
        return;
    empty(catalog);
    free((void *)catalog->shelves);
    pthread_rwlock_destroy(&catalog->lock);
    free(catalog);
}

static struct shelf *find_shelf(const struct pm_catalog *catalog, size_t number)
{
    return number < catalog->shelf_count ? catalog->shelves[number] : NULL;
}

static struct shelf *add_shelf(struct pm_catalog *catalog, size_t number)
{
    if (number >= catalog->shelf_count) {
        struct shelf **shelves = reallocarray(catalog->shelves, number + 1, sizeof(struct shelf *));

        if (!shelves)
            return NULL;
        catalog->shelves = shelves;
        while (catalog->shelf_count <= number)
            shelves[catalog->shelf_count++] = NULL;
    }

    struct shelf *shelf = catalog->shelves[number] = calloc(1, sizeof *shelf);
    if (shelf) {
        shelf->lock = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
        shelf->block.first_row = number * PM_BLOCK_ROWS;
    }
    return shelf;
}

#define ENTRIES                                                                                    \
    "SELECT j.user, j.account, j.partition, t.application, j.cluster, t.started, t.ranks, "        \
    "t.parallel_sum / t.parallel_weight, t.core_hours, t.lost, t.ended - t.started, "              \
    "t.whole, t.share AND t.runs, " PM_SQL_JOB_STATUS ", t.id "                                    \
    "FROM totals t JOIN jobs j ON j.id = t.job"

static size_t row_number(sqlite3_stmt *row)
{
    return sqlite3_column_int64(row, sqlite3_column_count(row) - 1);
}

static void take_row(struct pm_catalog *catalog, struct pm_block *block, sqlite3_stmt *row)
{
    size_t i = row_number(row) % PM_BLOCK_ROWS;
    bool counted = block->flags[i] & WHOLE;
    int column = 0;

    for (; column < PM_FIELDS; column++)
        block->names[column][i] = sqlite3_column_int64(row, column);
    block->started[i] = fmin(fmax(sqlite3_column_double(row, column++), 0), UINT32_MAX);
    block->ranks[i] = sqlite3_column_int64(row, column++);
    block->efficiency[i] = pm_db_real(row, column++);
    block->core_hours[i] = fmax(sqlite3_column_double(row, column++), 0);
    block->lost[i] = fmax(sqlite3_column_double(row, column++), 0);
    block->elapsed[i] = fmax(sqlite3_column_double(row, column++), 0);
    block->flags[i] = WHOLE * sqlite3_column_int(row, column) |
                      SHARE * sqlite3_column_int(row, column + 1) |
                      sqlite3_column_int(row, column + 2);
    if (block->flags[i] & WHOLE && !counted)
        catalog->jobs++;
}

int pm_catalog_load(struct pm_catalog *catalog, struct pm_db *db)
{
    sqlite3_stmt *rows = pm_db_query(db, ENTRIES, "");
    int result = 0;

    pthread_rwlock_wrlock(&catalog->lock);
    empty(catalog);
    while (result == 0 && pm_db_next(db, rows)) {
        size_t number = row_number(rows) / PM_BLOCK_ROWS;
        struct shelf *shelf = find_shelf(catalog, number);

        if (shelf || (shelf = add_shelf(catalog, number)))
            take_row(catalog, &shelf->block, rows);
        else
            result = -1;
    }
    pthread_rwlock_unlock(&catalog->lock);
    return result;
}

int pm_catalog_refresh(struct pm_catalog *catalog, struct pm_db *db, int64_t job)
{
    sqlite3_stmt *rows = pm_db_query(db, ENTRIES " WHERE t.job = ?1", "i", job);

    while (pm_db_next(db, rows)) {
        size_t number = row_number(rows) / PM_BLOCK_ROWS;
        struct shelf *shelf = find_shelf(catalog, number); /* only this thread changes the array */

        if (!shelf) {
            pthread_rwlock_wrlock(&catalog->lock);
            shelf = add_shelf(catalog, number);
            pthread_rwlock_unlock(&catalog->lock);
        }
        if (!shelf)
            return -1;
        pthread_rwlock_wrlock(&shelf->lock);
        take_row(catalog, &shelf->block, rows);
        pthread_rwlock_unlock(&shelf->lock);
    }
    return 0;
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
        .from = filter->from < 0 ? 0 : filter->from,
        .to = filter->to < 0 || filter->to > UINT32_MAX ? UINT32_MAX : filter->to,
        .min_efficiency = filter->min_efficiency,
        .max_efficiency = filter->max_efficiency,
    };
    if (filter->from > selection->to) {
        selection->only_rows = true;
        return 0;
    }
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

/* These loops have a fixed length and no branch, so that the compiler makes vector code of them. */
static void keep_between(uint8_t *restrict passes, const uint32_t *restrict column, uint32_t low,
                         uint32_t high)
{
    for (size_t i = 0; i < PM_BLOCK_ROWS; i++)
        passes[i] &= column[i] - low <= high - low;
}

static void keep_efficient(uint8_t *restrict passes, const float *restrict column, float low,
                           float high)
{
    for (size_t i = 0; i < PM_BLOCK_ROWS; i++)
        passes[i] &= (column[i] >= low) & (column[i] <= high);
}

/* Sets a byte of `passes` to 1 for each selected row, and the others to 0. */
static void test_rows(const struct pm_selection *selection, const struct pm_block *restrict block,
                      uint8_t *restrict passes)
{
    uint8_t kind = selection->by_application ? SHARE : WHOLE;
    uint8_t mask = selection->status < 0 ? kind : kind | STATUS;
    uint8_t wanted = selection->status < 0 ? kind : kind | selection->status;

    for (size_t i = 0; i < PM_BLOCK_ROWS; i++)
        passes[i] = (uint8_t)(block->flags[i] & mask) == wanted;
    for (int field = 0; field < PM_FIELDS; field++)
        if (selection->names[field])
            keep_between(passes, block->names[field], selection->names[field],
                         selection->names[field]);
    if (selection->from > 0 || selection->to < UINT32_MAX)
        keep_between(passes, block->started, selection->from, selection->to);
    if (!isnan(selection->min_efficiency) || !isnan(selection->max_efficiency))
        keep_efficient(passes, block->efficiency, fmaxf(selection->min_efficiency, -INFINITY),
                       fminf(selection->max_efficiency, INFINITY));
}

/* Eight rows at a time, since mostly all of them pass or none does. */
static size_t list_passes(const uint8_t *restrict passes, uint16_t *restrict picks)
{
    size_t count = 0;

    for (unsigned first = 0; first < PM_BLOCK_ROWS; first += 8) {
        uint64_t eight;

        memcpy(&eight, passes + first, sizeof eight);
        if (eight == UINT64_C(0x0101010101010101)) {
            for (unsigned i = 0; i < 8; i++)
                picks[count + i] = first + i;
            count += 8;
        } else {
            for (eight = le64toh(eight); eight; eight &= eight - 1)
                picks[count++] = first + __builtin_ctzll(eight) / 8;
        }
    }
    return count;
}

struct scan {
    struct pm_catalog *catalog;
    const struct pm_selection *selection;
    pm_visitor *visit;
    void *context;
};

/* The locks are held for one block at a time, so that a commit never waits for a whole scan. */
static void scan_block(const struct scan *scan, size_t number, const uint32_t *only_row)
{
    uint8_t passes[PM_BLOCK_ROWS];
    uint16_t picks[PM_BLOCK_ROWS];

    pthread_rwlock_rdlock(&scan->catalog->lock);
    struct shelf *shelf = find_shelf(scan->catalog, number);
    if (shelf) {
        pthread_rwlock_rdlock(&shelf->lock);
        test_rows(scan->selection, &shelf->block, passes);
        picks[0] = only_row ? *only_row % PM_BLOCK_ROWS : 0;
        scan->visit(scan->context, &shelf->block, picks,
                    only_row ? passes[picks[0]] : list_passes(passes, picks));
        pthread_rwlock_unlock(&shelf->lock);
    }
    pthread_rwlock_unlock(&scan->catalog->lock);
}

void pm_catalog_scan(struct pm_catalog *catalog, const struct pm_selection *selection,
                     bool oldest_first, pm_visitor *visit, void *context)
{
    const struct scan scan = {catalog, selection, visit, context};

    pthread_rwlock_rdlock(&catalog->lock);
    size_t count = selection->only_rows ? 0 : catalog->shelf_count;
    pthread_rwlock_unlock(&catalog->lock);

    for (size_t i = 0; i < selection->row_count; i++)
        scan_block(&scan, selection->rows[i] / PM_BLOCK_ROWS, &selection->rows[i]);
    for (size_t i = 0; i < count; i++)
        scan_block(&scan, oldest_first ? i : count - 1 - i, NULL);
}
