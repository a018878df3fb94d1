#include "reporter/portal/store/jobs.h"

#include <stdlib.h>

#include "reporter/base/json.h"
#include "reporter/portal/store/sql.h"

/* clang-format off */
#define MEAN(metric) "max(0.0, min(1.0, t." metric "_sum / t." metric "_weight)) AS " metric

static const char job_row[] =
    "SELECT " PM_SQL_JOB_OBJECT ", " PM_SQL_NAME("t.application") " AS application, "
    "(SELECT count(*) FROM totals WHERE job = t.job AND share AND runs) AS applications, "
    PM_SQL_STATUS_NAME(PM_SQL_JOB_STATUS) " AS status, t.runs AS runs, "
    /* Only an unfinished run can lack ranks, so most jobs are spared the walk over their runs. */
    "CASE WHEN t.running + t.partial THEN (SELECT count(*) FROM runs r WHERE r.job = t.job AND "
        "(t.whole OR r.application = t.application) AND "
        "r.ranks > (SELECT covered FROM reports WHERE id = r.report)) "
    "ELSE 0 END AS runs_lacking_ranks, "
    "(SELECT run_id FROM runs WHERE id = t.main_run) AS run_id, nullif(t.main_run, 0) AS 'key', "
    PM_SQL_STARTED " AS started_unix_s, round(" PM_SQL_ELAPSED ", 6) AS elapsed_s, "
    "t.ranks AS ranks, coalesce(a.nodes, t.nodes) AS nodes, a.cpus AS cores, a.state AS state, "
    MEAN("parallel") ", " MEAN("load_balance") ", " MEAN("communication") ", "
    PM_SQL_HOURS " AS core_hours, " PM_SQL_LOST " AS core_hours_lost, "
    PM_SQL_EFFICIENCY " AS efficiency, " PM_SQL_ANALYSED " / " PM_SQL_HOURS " AS analysed_share, "
    "a.incomplete AS nodes_missing, a.job IS NULL AS runs_only, o.gpus AS gpus, "
    "l.gpu_used AS gpu_hours_used, l.gpu_lost AS gpu_hours_lost, "
    "l.gpu_used / (l.gpu_used + l.gpu_lost) AS gpu_efficiency "
    "FROM " PM_SQL_LISTED " LEFT JOIN accounts o ON o.job = t.job "
    "LEFT JOIN listed l ON l.id = t.id WHERE t.id = ?1";
/* clang-format on */

static void make_boolean(json_t *row, const char *key)
{
    json_object_set_new(row, key, json_boolean(pm_json_number(row, key) > 0));
}

json_t *pm_jobs_read(struct pm_db *db, int64_t id)
{
    sqlite3_stmt *row = pm_db_row(db, job_row, "i", id);
    json_t *job = row ? pm_db_object(row) : NULL;

    make_boolean(job, "runs_only");
    make_boolean(job, "nodes_missing");
    return job;
}

json_t *pm_jobs_list(struct pm_db *db, const struct pm_filter *filter,
                     struct pm_jobs_cursor *cursor)
{
    size_t limit = filter->limit;
    struct pm_walk walk = {.sort = filter->sort,
                           .ascending = filter->ascending,
                           .skipped = filter->offset,
                           .wanted = limit + 1};
    struct pm_place *places = calloc(walk.wanted, sizeof *places);
    struct pm_selection selection;

    if (!places)
        return NULL;
    if (cursor && cursor->last.id) {
        walk.after = cursor->last;
        pm_select_again(&selection, db, filter, cursor->matches);
    } else {
        pm_select(&selection, db, filter);
    }
    size_t count = pm_order_walk(&selection, &walk, places);
    json_t *jobs = json_array();

    for (size_t i = 0; i < count && i < limit; i++)
        json_array_append_new(jobs, pm_jobs_read(db, places[i].id));
    if (cursor)
        *cursor = (struct pm_jobs_cursor){places[limit - 1], selection.totals.of[PM_SUM_JOBS]};
    free(places);
    return json_pack("{so so sb}", "jobs", jobs, "totals", pm_sums_object(&selection.totals),
                     "more", count > limit);
}
