/* Pieces of SQL that several statements share. `j` is a row of jobs and `t` one of totals. */
#ifndef PM_SQL_H
#define PM_SQL_H

#define PM_SQL_NAME(id) "(SELECT text FROM names WHERE id = " id ")"
#define PM_SQL_NAME_ID(text) "(SELECT id FROM names WHERE text = " text ")"

#define PM_SQL_STATUS_NAME(status)                                                                 \
    "CASE " status " WHEN 0 THEN 'running' WHEN 1 THEN 'partial' ELSE 'complete' END"

/* The status of a job's least finished run. */
#define PM_SQL_JOB_STATUS "CASE WHEN t.running THEN 0 WHEN t.partial THEN 1 ELSE 2 END"

/* The rows of `jobs` that a user's "17" or "17_3" stands for. */
#define PM_SQL_JOBS_NAMED(name)                                                                    \
    "(SELECT id FROM jobs WHERE job_id = " name " UNION ALL SELECT id FROM jobs "                  \
    "WHERE array_id IS NOT NULL AND array_id || '_' || array_task = " name ")"

/* A report's "job" object, but for its step. */
/* clang-format off */
#define PM_SQL_JOB_OBJECT                                                                          \
    PM_SQL_NAME("j.cluster") " AS 'job.cluster', nullif(j.job_id, '') AS 'job.id', "               \
    "j.restart AS 'job.restart', " PM_SQL_NAME("j.user") " AS 'job.user', j.name AS 'job.name', "  \
    PM_SQL_NAME("j.account") " AS 'job.account', " PM_SQL_NAME("j.partition") " AS "               \
    "'job.partition', j.array_id AS 'job.array_id', j.array_task AS 'job.array_task'"
/* clang-format on */

#endif
