#include "reporter/portal/store/sums.h"

#include <math.h>

#include "reporter/analysis/job_parts.h"
#include "reporter/base/json.h"

_Static_assert(PM_SUM_GPU_USED - PM_SUM_CLASSES == PM_CLASSES - 1, "a column for each loss");

#define COLUMNS                                                                                    \
    "jobs, core_hours, lost, analysed, useful, measured, idle, blocked, load_imbalance, "          \
    "communication, openmp, gpu_used, gpu_lost, value"

struct pm_sums pm_sums_read(sqlite3_stmt *row, int first)
{
    struct pm_sums sums;

    for (int i = 0; i < PM_FIGURES; i++)
        sums.of[i] = sqlite3_column_double(row, first + i);
    return sums;
}

void pm_sums_add(struct pm_sums *sums, const struct pm_sums *more)
{
    for (int i = 0; i < PM_FIGURES; i++)
        sums->of[i] += more->of[i];
}

void pm_sums_count(struct pm_db *db, const struct pm_facet *facet, const struct pm_sums *job,
                   int sign)
{
    double f[PM_FIGURES];

    for (int i = 0; i < PM_FIGURES; i++)
        f[i] = sign * job->of[i];
    for (int level = 0; level < PM_LEVELS; level++)
        pm_db_change(
            db,
            "INSERT INTO sums (level, period, dimension, name, cluster, partition, " COLUMNS ") "
            "VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, "
            "?18, ?19, ?20) "
            "ON CONFLICT (level, period, dimension, name, cluster, partition) DO UPDATE SET "
            "(" COLUMNS ") = (jobs + ?7, core_hours + ?8, lost + ?9, analysed + ?10, useful + ?11, "
            "measured + ?12, idle + ?13, blocked + ?14, load_imbalance + ?15, communication + ?16, "
            "openmp + ?17, gpu_used + ?18, gpu_lost + ?19, value + ?20)",
            "niniiidddddddddddddd", level, facet->started / pm_period_seconds(level),
            facet->dimension, facet->name, facet->cluster, facet->partition, f[0], f[1], f[2], f[3],
            f[4], f[5], f[6], f[7], f[8], f[9], f[10], f[11], f[12], f[13]);
}

sqlite3_stmt *pm_sums_query(struct pm_db *db, int level, int64_t period,
                            enum pm_dimension dimension, int64_t low, int64_t high, int64_t cluster,
                            int64_t partition)
{
    return pm_db_query(db,
                       "SELECT name, " COLUMNS " FROM sums WHERE level = ?1 AND period = ?2 AND "
                       "dimension = ?3 AND name BETWEEN ?4 AND ?5 AND (?6 < 0 OR cluster = ?6) AND "
                       "(?7 < 0 OR partition = ?7)",
                       "niniiii", level, period, dimension, low, high, cluster, partition);
}

json_t *pm_sums_figure(double value)
{
    double scale = value > 1e-100 ? pow(10, 6 - floor(log10(value))) : 1;

    return pm_json_real(value < 0 && isfinite(value) ? 0 : round(value * scale) / scale);
}

bool pm_sums_have_gpus(const struct pm_sums *sums)
{
    /* Adding and taking out leaves a trace, which is far less than any job has. */
    return sums->of[PM_SUM_GPU_USED] + sums->of[PM_SUM_GPU_LOST] > 1e-7;
}

json_t *pm_sums_object(const struct pm_sums *sums)
{
    const double *of = sums->of;
    bool has_gpus = pm_sums_have_gpus(sums);
    double used = has_gpus ? fmax(0, of[PM_SUM_GPU_USED]) : 0;
    double lost = has_gpus ? fmax(0, of[PM_SUM_GPU_LOST]) : 0;

    return json_pack("{so so so so so so so so so}", "jobs", pm_json_count(of[PM_SUM_JOBS]),
                     "core_hours", pm_sums_figure(of[PM_SUM_CORE_HOURS]), "core_hours_lost",
                     pm_sums_figure(of[PM_SUM_LOST]), "parallel",
                     pm_sums_figure(of[PM_SUM_USEFUL] / of[PM_SUM_MEASURED]), "efficiency",
                     pm_sums_figure(1 - of[PM_SUM_LOST] / of[PM_SUM_CORE_HOURS]), "analysed_share",
                     pm_sums_figure(of[PM_SUM_ANALYSED] / of[PM_SUM_CORE_HOURS]), "gpu_hours_used",
                     pm_sums_figure(used), "gpu_hours_lost", pm_sums_figure(lost), "gpu_efficiency",
                     pm_sums_figure(used / (used + lost)));
}

static void add_class(json_t *rows, const char *key, const char *label, double hours, double all)
{
    json_array_append_new(rows,
                          json_pack("{ss ss so so}", "key", key, "label", label, "core_hours",
                                    pm_sums_figure(hours), "share", pm_sums_figure(hours / all)));
}

json_t *pm_sums_classes(const struct pm_sums *sums)
{
    double all = sums->of[PM_SUM_CORE_HOURS], rest = sums->of[PM_SUM_LOST];
    json_t *rows = json_array();

    for (int i = 0; i < PM_CLASSES; i++) {
        double hours = i ? sums->of[PM_SUM_CLASSES + i - 1] : all - rest;

        add_class(rows, pm_class_table[i].key, pm_class_table[i].label, hours, all);
        rest -= i ? hours : 0;
    }
    if (rest > 1e-6 * all)
        add_class(rows, "undivided", "Lost, of an unknown class", rest, all);
    return rows;
}
