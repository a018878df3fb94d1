/* A run as its job's account sees it. */
#include <math.h>

#include "reporter/analysis/analysis.h"
#include "reporter/analysis/job_parts.h"
#include "reporter/report/report.h"

/* How the time of the cores that the run occupied divides. Repeated work counts as idle. */
static json_t *shares_of(const json_t *report)
{
    struct pm_losses losses = pm_losses_of(report);
    const double *lost = losses.left;
    double once = 1 - pm_report_repeated_share(report), rest = 1;
    double shares[PM_CLASSES] = {
        [PM_CLASS_USEFUL] = fmax(0, pm_region_work_share(losses.global)),
        [PM_CLASS_BLOCKED] = lost[PM_LOSS_CORE] + lost[PM_LOSS_SLEEP] + lost[PM_LOSS_FILE_IO],
        [PM_CLASS_IMBALANCE] = lost[PM_LOSS_IMBALANCE],
        [PM_CLASS_OPENMP] = lost[PM_LOSS_SERIAL_CODE] + lost[PM_LOSS_THREAD_WAIT],
    };
    json_t *result = json_object();

    for (int i = 0; i < PM_CLASSES; i++)
        rest -= shares[i] = fmin(fmax(0, shares[i]), rest) * once;
    shares[PM_CLASS_IDLE] = 1 - once;
    shares[PM_CLASS_COMMUNICATION] = fmax(0, rest - shares[PM_CLASS_IDLE]);
    for (int i = 0; i < PM_CLASSES; i++)
        json_object_set_new(result, pm_class_table[i].key, pm_json_real(shares[i]));
    return result;
}

/* The CPU time that the nodes have counted for the run, spinning in MPI included. */
static double cpu_seconds(const json_t *report, double threads)
{
    double elapsed = pm_json_number(pm_report_global(report), "elapsed_s");
    double within = pm_report_cores_busy(report) * elapsed;
    double around =
        pm_json_number(report, "resources.init_finalize_cpu_s.mean") * pm_report_covered(report);

    /* A rank that stands in one call does not bring its figure up to date, and is likely to spin.
     */
    if (pm_json_number(report, "coverage.finished") < pm_report_covered(report) ||
        isnan(pm_json_number(report, "resources.user_s.total")))
        within = fmax(within, threads * elapsed);
    return within + (isnan(around) ? pm_json_number_or(report, "time.finalize_wait_s", 0) : around);
}

/* The run's findings, each with its share of the occupied cores' time. The job judges idle cores
 * for itself. */
static json_t *findings_of(const json_t *report)
{
    json_t *stored = json_object_get(report, "advice"), *findings = json_array(), *finding;
    json_t *advice = json_is_array(stored) ? json_incref(stored) : pm_advice_of(report, NULL);
    double occupied = pm_json_number(report, "core_hours") * (1 - pm_report_idle_share(report));
    size_t index;

    json_array_foreach(advice, index, finding)
    {
        double share = pm_json_number(finding, "core_hours") / occupied;

        if (!(share > 0) || pm_json_text_is(finding, "rule", "idle_cores"))
            continue;
        json_t *copy = json_copy(finding);
        json_object_del(copy, "core_hours");
        json_object_del(copy, "metric");
        json_object_set_new(copy, "share", pm_json_real(fmin(share, 1)));
        json_array_append_new(findings, copy);
    }
    json_decref(advice);
    return findings;
}

json_t *pm_run_digest(const json_t *report)
{
    const json_t *global = pm_report_global(report);
    double cores = pm_json_number(report, "cores");
    double threads = fmin(pm_report_threads_busy(report), cores);

    return json_pack("{sO s{sO? sO?} sO? sO sO? sO? sO sO? so so so so so}", "run_id",
                     json_object_get(report, "run_id"), "job", "id", pm_json_get(report, "job.id"),
                     "step", pm_json_get(report, "job.step"), "executable",
                     json_object_get(report, "executable"), "status",
                     json_object_get(report, "status"), "started_unix_s",
                     json_object_get(report, "started_unix_s"), "elapsed_s",
                     json_object_get(global, "elapsed_s"), "ranks",
                     json_object_get(report, "ranks"), "cores", json_object_get(report, "cores"),
                     "cores_noted", pm_json_count(pm_report_cores_noted(report)), "threads",
                     pm_json_count(threads), "cpu_s", pm_json_real(cpu_seconds(report, threads)),
                     "shares", shares_of(report), "advice", findings_of(report));
}
