#include "reporter/portal/store/totals.h"

/* ?1 is the job, ?2 the run and ?3 the sign. Sums start afresh when the last run is taken out, so
 * that a job of one run gathers no rounding errors from its snapshots. */
#define SUM(column, value) "(totals." column " + ?3 * " value ") * (totals.runs + ?3 > 0)"
#define WEIGHT "max(r.core_hours, 1e-12)"
/* clang-format off */
#define MEAN(metric)                                                                               \
    SUM(metric "_sum", "coalesce(r." metric ", 0) * " WEIGHT) ", "                                 \
    SUM(metric "_weight", "(r." metric " IS NOT NULL) * " WEIGHT)
#define EXTREME(pick, column, value)                                                               \
    "CASE WHEN totals.runs THEN " pick "(totals." column ", " value ") ELSE " value " END"

static const char count_run[] =
    "UPDATE totals SET (runs, running, partial, core_hours, lost, parallel_sum, parallel_weight, "
    "load_balance_sum, load_balance_weight, communication_sum, communication_weight, "
    "started, ended, ranks, nodes, main_run) = (SELECT "
        "totals.runs + ?3, running + ?3 * (r.status = 0), partial + ?3 * (r.status = 1), "
        SUM("core_hours", "r.core_hours") ", " SUM("lost", "r.lost") ", "
        MEAN("parallel") ", " MEAN("load_balance") ", " MEAN("communication") ", "
        EXTREME("min", "started", "r.started") ", "
        EXTREME("max", "ended", "r.started + r.elapsed") ", "
        EXTREME("max", "ranks", "r.ranks") ", "
        EXTREME("max", "nodes", "r.nodes") ", "
        "CASE WHEN totals.runs AND r.core_hours <= "
            "(SELECT core_hours FROM runs WHERE id = main_run) THEN main_run ELSE r.id END "
        "FROM runs r WHERE r.id = ?2) "
    "WHERE job = ?1 AND (SELECT r.report AND (whole OR totals.application = r.application) "
        "FROM runs r WHERE r.id = ?2)";
/* clang-format on */

#define FIGURES                                                                                    \
    "runs, running, partial, main_run, started, ended, ranks, nodes, core_hours, lost, "           \
    "parallel_sum, parallel_weight, load_balance_sum, load_balance_weight, communication_sum, "    \
    "communication_weight"

void pm_totals_subtract(struct pm_db *db, int64_t job, int64_t run)
{
    pm_db_change(db, count_run, "iin", job, run, -1);
}

/* A job's second application splits the row that stood for both the job and the first one. */
static void add_share(struct pm_db *db, int64_t job, int64_t application)
{
    bool first = !pm_db_integer(db, "SELECT 1 FROM totals WHERE job = ?1", "i", job);

    if (!first) {
        pm_db_change(db,
                     "INSERT INTO totals (job, application, whole, share, " FIGURES ") "
                     "SELECT job, application, 0, 1, " FIGURES " FROM totals "
                     "WHERE job = ?1 AND whole AND share",
                     "i", job);
        pm_db_change(db, "UPDATE totals SET share = 0 WHERE job = ?1 AND whole", "i", job);
    }
    pm_db_change(db, "INSERT INTO totals (job, application, whole, share) VALUES (?1, ?2, ?3, 1)",
                 "iin", job, application, first);
}

void pm_totals_add(struct pm_db *db, int64_t job, int64_t run, int64_t application)
{
    pm_db_change(
        db, "UPDATE totals SET application = ?2 WHERE job = ?1 AND whole AND share AND NOT runs",
        "ii", job, application);
    if (!pm_db_integer(db, "SELECT 1 FROM totals WHERE job = ?1 AND share AND application = ?2",
                       "ii", job, application))
        add_share(db, job, application);
    pm_db_change(db, count_run, "iin", job, run, 1);
    pm_db_change(db,
                 "UPDATE totals SET application = (SELECT application FROM totals WHERE job = ?1 "
                 "AND share AND runs ORDER BY core_hours DESC LIMIT 1) "
                 "WHERE job = ?1 AND whole AND NOT share",
                 "i", job);
}

void pm_totals_add_job(struct pm_db *db, int64_t job, int64_t program, double started, double ended)
{
    if (!pm_db_integer(db, "SELECT 1 FROM totals WHERE job = ?1", "i", job))
        add_share(db, job, program);
    pm_db_change(db,
                 "UPDATE totals SET application = iif(runs, application, ?2), "
                 "started = iif(runs, started, ?3), ended = iif(runs, max(ended, ?4), ?4) "
                 "WHERE job = ?1 AND whole",
                 "iidd", job, program, started, ended);
}
