/* Pieces of SQL that several statements share. `j` is a row of jobs, `t` one of totals and
 * `a` one of accounts. */
#ifndef PM_SQL_H
#define PM_SQL_H

#define PM_SQL_NAME(id) "(SELECT text FROM names WHERE id = " id ")"
#define PM_SQL_NAME_ID(text) "(SELECT id FROM names WHERE text = " text ")"

#define PM_SQL_STATUS_NAME(status)                                                                 \
    "CASE " status " WHEN 0 THEN 'running' WHEN 1 THEN 'partial' ELSE 'complete' END"

/* A row of the lists. The hours are those of the job's account if it has one, else of its runs. */
#define PM_SQL_LISTED                                                                              \
    "totals t JOIN jobs j ON j.id = t.job LEFT JOIN accounts a ON a.job = t.job AND t.whole"
#define PM_SQL_HOURS "max(coalesce(a.core_hours, t.core_hours), 0.0)"
#define PM_SQL_LOST "max(coalesce(a.lost, t.lost), 0.0)"
#define PM_SQL_ANALYSED "max(coalesce(a.analysed, t.core_hours), 0.0)"
#define PM_SQL_STARTED "coalesce(a.started, t.started)"
#define PM_SQL_ELAPSED "coalesce(a.elapsed, t.ended - t.started)"
#define PM_SQL_EFFICIENCY                                                                          \
    "CASE WHEN a.job OR t.parallel_weight THEN max(0.0, min(1.0, coalesce(1 - " PM_SQL_LOST        \
    " / " PM_SQL_HOURS ", t.parallel_sum / t.parallel_weight))) END"

/* The job's GPU-hours in `column`, for its whole row and for that of its main application. */
#define PM_SQL_GPU_HOURS(column)                                                                   \
    "CASE WHEN " column " > 0 AND (t.whole OR t.application = (SELECT application FROM totals "    \
    "WHERE job = t.job AND whole)) THEN " column " ELSE 0.0 END"

/* The status of a job's least finished run. Nothing runs on in a job that has ended. */
#define PM_SQL_JOB_STATUS                                                                          \
    "CASE WHEN t.running AND a.job IS NULL THEN 0 WHEN t.running OR t.partial OR a.incomplete "    \
    "THEN 1 ELSE 2 END"

/* A row of `jobs`, and those of its other components. */
#define PM_SQL_JOB_PARTS(job)                                                                      \
    "(SELECT " job " UNION ALL SELECT id FROM jobs WHERE part_of = " job ")"

/* The rows of `jobs` that a user's "17", "17_3" or "17_*" stands for, with their components. */
/* clang-format off */
#define PM_SQL_JOBS_NAMED(name)                                                                    \
    "(SELECT id FROM jobs WHERE job_id = " name " UNION ALL SELECT id FROM jobs "                  \
    "WHERE array_id IS NOT NULL AND array_id || '_' || array_task = " name " UNION ALL "           \
    "SELECT id FROM jobs WHERE array_id = nullif(replace(" name ", '_*', ''), " name ") "          \
    "UNION ALL SELECT p.id FROM jobs w JOIN jobs p ON p.part_of = w.id WHERE w.job_id = " name ")"
/* clang-format on */

/* A report's "job" object, but for its step. */
/* clang-format off */
#define PM_SQL_JOB_OBJECT                                                                          \
    PM_SQL_NAME("j.cluster") " AS 'job.cluster', nullif(j.job_id, '') AS 'job.id', "               \
    "j.restart AS 'job.restart', " PM_SQL_NAME("j.user") " AS 'job.user', j.name AS 'job.name', "  \
    PM_SQL_NAME("j.account") " AS 'job.account', " PM_SQL_NAME("j.partition") " AS "               \
    "'job.partition', j.array_id AS 'job.array_id', j.array_task AS 'job.array_task'"
/* clang-format on */

#endif
