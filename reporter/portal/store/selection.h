/* The rows of `listed` that a filter selects: their sums, and their order.
 *
 * One condition, besides the period, the cluster and the partition, is answered from `sums`. With
 * more, the rows are read through the index of the condition that the fewest jobs meet. */
#ifndef PM_SELECTION_H
#define PM_SELECTION_H

#include "reporter/portal/store/filter.h"
#include "reporter/portal/store/sums.h"

/* A way to reach the rows, as SQL. */
struct pm_path {
    char from[256];    /* with "WHERE", and the period as ?1 and ?2 */
    const char *dated; /* the table whose `started` and `id` it is in the order of, or NULL */
    double rows;       /* that it passes */
};

struct pm_selection {
    struct pm_db *db;
    const char *job;
    int64_t from, to, cluster, partition;
    int conditions;              /* besides those, of which `sums` can answer one: */
    enum pm_dimension dimension; /* for the names from `low` to `high` */
    int64_t low, high;
    bool by_application; /* it selects applications' shares of jobs, and not whole jobs */
    char where[1024];
    struct pm_path shortest, shortest_dated;
    double in_period; /* about how many jobs of any kind */
    struct pm_sums totals;
};

/* The selection points into `filter`, and is good until the connection's transaction ends. */
void pm_select(struct pm_selection *selection, struct pm_db *db, const struct pm_filter *filter);

/* The same without its totals, of which `matches` is the number of jobs. */
void pm_select_again(struct pm_selection *selection, struct pm_db *db,
                     const struct pm_filter *filter, double matches);

/* The totals of the jobs that began from `from` to `to`. */
struct pm_sums pm_selection_sum(const struct pm_selection *selection, int64_t from, int64_t to);

/* Shows `visit` the sums of each name of a dimension, perhaps in several parts. */
typedef void pm_sums_visitor(void *context, int64_t name, const struct pm_sums *sums);
void pm_selection_visit(const struct pm_selection *selection, enum pm_dimension dimension,
                        pm_sums_visitor *visit, void *context);

/* Prepares "SELECT `columns` FROM ... WHERE ... `rest`" for the jobs that began from `from` to
 * `to`. `join` is another table, or "". `rest` may use the parameters from ?4 on. */
sqlite3_stmt *pm_selection_query(const struct pm_selection *selection, const struct pm_path *path,
                                 int64_t from, int64_t to, const char *columns, const char *join,
                                 const char *rest);

#endif
