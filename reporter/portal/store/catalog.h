/* The `totals` table in memory, 45 bytes a job, for lists and overviews.
 *
 * Any filter may meet any order, and no set of B-tree indexes serves all those pairs without some
 * of them reading a million rows through SQLite. A scan of the few columns that a request needs
 * takes milliseconds whatever is asked, and leaves a post few indexes to write. The database stays
 * the only truth: the catalog is filled from it, at the start and after each commit. Thread-safe.
 */
#ifndef PM_CATALOG_H
#define PM_CATALOG_H

#include <stddef.h>

#include "reporter/portal/store/database.h"
#include "reporter/portal/store/filter.h"

enum { PM_BLOCK_ROWS = 8192 };

/* Consecutive rows, column by column. */
struct pm_block {
    uint32_t first_row;
    uint32_t names[PM_FIELDS][PM_BLOCK_ROWS]; /* rows of `names` */
    uint32_t started[PM_BLOCK_ROWS], ranks[PM_BLOCK_ROWS];
    float efficiency[PM_BLOCK_ROWS]; /* NAN if not measured */
    float core_hours[PM_BLOCK_ROWS], lost[PM_BLOCK_ROWS], elapsed[PM_BLOCK_ROWS];
    uint8_t flags[PM_BLOCK_ROWS];
};

/* A filter with its names looked up. */
struct pm_selection {
    uint32_t names[PM_FIELDS]; /* 0 matches all */
    bool by_application;       /* selects applications' shares, not whole jobs */
    int status;
    uint32_t from, to;
    float min_efficiency, max_efficiency;
    bool only_rows; /* nothing but `rows` can match */
    uint32_t *rows;
    size_t row_count;
};

struct pm_catalog;

struct pm_catalog *pm_catalog_create(void);
void pm_catalog_destroy(struct pm_catalog *catalog);

/* Replaces everything, or only one job's entries; one thread at a time. -1 if memory ran out. */
int pm_catalog_load(struct pm_catalog *catalog, struct pm_db *db);
int pm_catalog_refresh(struct pm_catalog *catalog, struct pm_db *db, int64_t job);

size_t pm_catalog_jobs(const struct pm_catalog *catalog);

/* -1 if memory ran out. Clear the selection in either case. */
int pm_selection_init(struct pm_selection *selection, struct pm_db *db,
                      const struct pm_filter *filter);
void pm_selection_clear(struct pm_selection *selection);

/* Shows `visit` each block, oldest or newest first, with the places of its selected rows. */
typedef void pm_visitor(void *context, const struct pm_block *block, const uint16_t *picks,
                        size_t count);
void pm_catalog_scan(struct pm_catalog *catalog, const struct pm_selection *selection,
                     bool oldest_first, pm_visitor *visit, void *context);

#endif
