/* The table `sums`: the jobs' figures added up by period and by the names of each dimension.
 *
 * A period of level 0 is an hour, and one of each further level is eight of the last. So a few
 * dozen periods cover any stretch of time, however many jobs it has. */
#ifndef PM_SUMS_H
#define PM_SUMS_H

#include "reporter/portal/store/database.h"

/* These numbers are stored. Each row of `sums` is also for one cluster and one partition. */
enum pm_dimension {
    PM_BY_NOTHING,
    PM_BY_USER,
    PM_BY_ACCOUNT,
    PM_BY_APPLICATION,
    PM_BY_STATE,
    PM_BY_STATUS,
    PM_BY_LOSS,
    PM_BY_EFFICIENCY, /* in hundredths */
    /* A job may have several of the rest, which come from `tags`. */
    PM_BY_FINDING,
    PM_BY_NODE,      /* its sums have the jobs in which the node was compared with others */
    PM_BY_SLOW_NODE, /* and those in which it was slower */
    PM_DIMENSIONS
};

enum { PM_LEVELS = 5 };

static inline int64_t pm_period_seconds(int level)
{
    return INT64_C(3600) << 3 * level;
}

enum pm_figure {
    PM_SUM_JOBS,
    PM_SUM_CORE_HOURS,
    PM_SUM_LOST,
    PM_SUM_ANALYSED,
    PM_SUM_USEFUL,   /* of the analysed hours whose parallel efficiency is known, */
    PM_SUM_MEASURED, /* which are these */
    PM_SUM_CLASSES,  /* the five classes of loss */
    PM_SUM_GPU_USED = PM_SUM_CLASSES + 5,
    PM_SUM_GPU_LOST,
    PM_SUM_VALUE, /* of the tags */
    PM_FIGURES
};

struct pm_sums {
    double of[PM_FIGURES];
};

/* All figures but the last, for the row `l` of `listed`. */
#define PM_SQL_FIGURES                                                                             \
    "1, l.core_hours, l.lost, l.analysed, l.analysed * l.parallel, "                               \
    "l.analysed * (l.parallel IS NOT NULL), l.lost * l.idle, l.lost * l.blocked, "                 \
    "l.lost * l.load_imbalance, l.lost * l.communication, l.lost * l.openmp, l.gpu_used, "         \
    "l.gpu_lost"

/* The figures in the columns from `first` on. */
struct pm_sums pm_sums_read(sqlite3_stmt *row, int first);

void pm_sums_add(struct pm_sums *sums, const struct pm_sums *more);

/* Where a job is added up. */
struct pm_facet {
    enum pm_dimension dimension;
    int64_t name, cluster, partition, started;
};

/* `sign` is 1, or -1 to take the job out again. */
void pm_sums_count(struct pm_db *db, const struct pm_facet *facet, const struct pm_sums *job,
                   int sign);

/* Rows of a name and its figures, in one period, for the names from `low` to `high`. A cluster or
 * partition of -1 is any. */
sqlite3_stmt *pm_sums_query(struct pm_db *db, int level, int64_t period,
                            enum pm_dimension dimension, int64_t low, int64_t high, int64_t cluster,
                            int64_t partition);

/* To seven digits, since adding and taking out leaves noise. */
json_t *pm_sums_figure(double value);

bool pm_sums_have_gpus(const struct pm_sums *sums);

/* openapi.yaml's Totals, and its Classes. */
json_t *pm_sums_object(const struct pm_sums *sums);
json_t *pm_sums_classes(const struct pm_sums *sums);

#endif
