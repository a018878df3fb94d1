#include "reporter/portal/store/jobs.h"

#include <stdlib.h>
#include <string.h>

#include "reporter/portal/store/ingest.h"
#include "reporter/portal/store/sql.h"
#include "reporter/portal/store/sums.h"

/* The first jobs in some order. A job's place is one integer, larger for an earlier place: its
 * figure above its row. `places` fills up to twice what is wanted, and is then cut back. */
struct leaders {
    enum pm_sort sort;
    uint64_t flip;           /* all ones for an ascending order */
    uint64_t floor, ceiling; /* only places between these count */
    uint64_t *places;
    size_t count, wanted;
    struct pm_sums sums;
};

/* Floats that are not negative are in the same order as their bits. */
static uint32_t ordered(float figure)
{
    uint32_t bits;

    memcpy(&bits, &figure, sizeof bits);
    return (bits & INT32_MAX) + 1;
}

static uint32_t figure_of(const struct leaders *leaders, const struct pm_block *block, size_t i)
{
    switch (leaders->sort) {
    case PM_SORT_EFFICIENCY: /* what was not measured comes last, in either order */
        return isnan(block->efficiency[i]) ? (uint32_t)leaders->flip
                                           : ordered(block->efficiency[i]);
    case PM_SORT_CORE_HOURS:
        return ordered(block->core_hours[i]);
    case PM_SORT_LOST:
        return ordered(block->lost[i]);
    case PM_SORT_ELAPSED:
        return ordered(block->elapsed[i]);
    case PM_SORT_RANKS:
        return block->ranks[i];
    default:
        return block->started[i];
    }
}

/* Quickselect: moves the `wanted` largest to the front, and the least of them to its place. */
static void select_largest(uint64_t *places, size_t count, size_t wanted)
{
    ptrdiff_t low = 0, high = count - 1, last = wanted - 1;

    while (low < high) {
        uint64_t pivot = places[low + (high - low) / 2];
        ptrdiff_t left = low, right = high;

        while (left <= right) {
            while (places[left] > pivot)
                left++;
            while (places[right] < pivot)
                right--;
            if (left <= right) {
                uint64_t swapped = places[left];

                places[left++] = places[right];
                places[right--] = swapped;
            }
        }
        high = last < left ? right : high;
        low = last > right ? left : low;
    }
}

static void keep_best(struct leaders *leaders)
{
    select_largest(leaders->places, leaders->count, leaders->wanted);
    leaders->count = leaders->wanted;
    leaders->floor = leaders->places[leaders->wanted - 1];
}

static void consider(void *context, const struct pm_block *block, const uint16_t *picks,
                     size_t count)
{
    struct leaders *leaders = context;
    struct pm_sums sums = {0};

    for (size_t i = 0; i < count; i++)
        pm_sums_add(&sums, pm_sums_of(block, picks[i]));
    pm_sums_add(&leaders->sums, sums);
    for (size_t i = 0; i < count; i++) {
        uint64_t figure = figure_of(leaders, block, picks[i]);
        uint64_t place = (figure << 32 | (block->first_row + picks[i])) ^ leaders->flip;

        if (place <= leaders->floor || place >= leaders->ceiling)
            continue;
        leaders->places[leaders->count++] = place;
        if (leaders->count == 2 * leaders->wanted)
            keep_best(leaders);
    }
}

static int larger_first(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;

    return (left < right) - (left > right);
}

/* Puts in order the places from `first` on. Those before it only need to be the largest. */
static void settle(struct leaders *leaders, size_t first)
{
    if (leaders->count > leaders->wanted)
        keep_best(leaders);
    if (first >= leaders->count)
        return;
    if (first > 0)
        select_largest(leaders->places, leaders->count, first);
    qsort(leaders->places + first, leaders->count - first, sizeof(uint64_t), larger_first);
}

/* clang-format off */
#define MEAN(metric) "max(0.0, min(1.0, t." metric "_sum / t." metric "_weight)) AS " metric

static const char job_row[] =
    "SELECT " PM_SQL_JOB_OBJECT ", " PM_SQL_NAME("t.application") " AS application, "
    "(SELECT count(*) FROM totals WHERE job = t.job AND share AND runs) AS applications, "
    PM_SQL_STATUS_NAME(PM_SQL_JOB_STATUS) " AS status, t.runs AS runs, "
    "(SELECT run_id FROM runs WHERE id = t.main_run) AS run_id, t.main_run AS 'key', "
    "t.started AS started_unix_s, round(t.ended - t.started, 6) AS elapsed_s, t.ranks AS ranks, "
    "t.nodes AS nodes, " MEAN("parallel") ", " MEAN("load_balance") ", " MEAN("communication") ", "
    "max(t.core_hours, 0.0) AS core_hours, max(t.lost, 0.0) AS core_hours_lost "
    "FROM totals t JOIN jobs j ON j.id = t.job WHERE t.id = ?1";
/* clang-format on */

static json_t *read_page(struct pm_db *db, struct leaders *leaders, size_t first, size_t end)
{
    json_t *jobs = json_array();

    for (size_t i = first; i < end; i++) {
        int64_t id = (uint32_t)(leaders->places[i] ^ leaders->flip);
        sqlite3_stmt *row = pm_db_row(db, job_row, "i", id);

        /* A job that has just been pruned is still in the catalog. */
        if (row)
            json_array_append_new(jobs, pm_db_object(row));
    }
    return jobs;
}

json_t *pm_jobs_list(struct pm_store *store, const struct pm_filter *filter, uint64_t *cursor,
                     struct pm_error *error)
{
    size_t end = filter->offset + filter->limit;
    struct leaders leaders = {.sort = filter->sort,
                              .flip = filter->ascending ? UINT64_MAX : 0,
                              .ceiling = cursor ? *cursor : UINT64_MAX,
                              .places = malloc(2 * (end + 1) * sizeof(uint64_t)),
                              .wanted = end + 1};
    struct pm_selection selection;
    json_t *list = NULL;

    pm_ingest_merge_selected(store, filter);
    struct pm_db *db = pm_store_borrow(store);
    if (pm_selection_init(&selection, db, filter) == 0 && leaders.places) {
        pm_catalog_scan(pm_store_catalog(store), &selection, filter->ascending, consider, &leaders);
        settle(&leaders, filter->offset);

        bool more = leaders.count > end;
        if (cursor && more)
            *cursor = leaders.places[end - 1];
        /* The catalog may know jobs that are newer than this connection's view. */
        if (pm_db_end(db, error) == 0) {
            pm_db_begin(db);
            list = json_pack("{so so sb}", "jobs",
                             read_page(db, &leaders, filter->offset, more ? end : leaders.count),
                             "totals", pm_sums_object(&leaders.sums), "more", more);
        }
    } else {
        pm_fail(error, "out of memory");
    }
    if (pm_store_give_back(store, db, error) < 0) {
        json_decref(list);
        list = NULL;
    }
    pm_selection_clear(&selection);
    free(leaders.places);
    return list;
}
