#include "reporter/analysis/losses.h"

#include <math.h>

#include "reporter/analysis/calls.h"
#include "reporter/analysis/rating.h"
#include "reporter/report/outside.h"

/* Latency and bandwidth of a very slow network. MPI time beyond what it would need is waiting. */
#define SLOW_CALL_S 100e-6
#define SLOW_BYTES_PER_S 50e6

enum pm_metric pm_loss_metric(enum pm_loss loss)
{
    static const enum pm_metric metrics[PM_LOSSES] = {
        [PM_LOSS_CORE] = PM_COMPUTING_CORE,
        [PM_LOSS_SLEEP] = PM_COMPUTING_SLEEP,
        [PM_LOSS_FILE_IO] = PM_COMPUTING_FILE_IO,
        [PM_LOSS_IMBALANCE] = PM_LOAD_BALANCE,
        [PM_LOSS_COMMUNICATION] = PM_COMMUNICATION,
        [PM_LOSS_SERIAL_CODE] = PM_OPENMP_SERIAL,
        [PM_LOSS_THREAD_WAIT] = PM_OPENMP_LOAD_BALANCE,
    };

    return metrics[loss];
}

double pm_losses_gap(const struct pm_losses *losses, const json_t *region, const char *more,
                     const char *less)
{
    double seconds = pm_json_number(region, more) - pm_json_number(region, less);

    return seconds > 0 && losses->elapsed > 0 ? fmin(1, seconds / losses->elapsed) : 0;
}

double pm_losses_standstill(const struct pm_losses *losses)
{
    const json_t *rows = json_object_get(losses->report, "per_rank");
    double least = INFINITY;

    for (size_t i = 0; i < json_array_size(rows); i++)
        if (!pm_json_text_is(json_array_get(rows, i), "state", "finished"))
            least = fmin(least, pm_json_number_or(json_array_get(rows, i), "call_s", 0));
    return isinf(least) || !(losses->elapsed > 0) ? 0 : least / losses->elapsed;
}

double pm_losses_inferred_wait(const struct pm_losses *losses)
{
    const json_t *report = losses->report;
    const char *kinds = "send receive wait collective one_sided";
    double moving =
        pm_calls_sum(report, kinds, "count") / losses->ranks * SLOW_CALL_S +
        pm_calls_sum(report, kinds, "bytes") / SLOW_BYTES_PER_S / pm_json_number(report, "nodes");
    double other =
        pm_calls_sum(report, pm_calls_work_between_polls(report) ? "setup io poll" : "setup io",
                     "time_s") /
        losses->ranks;
    double left = losses->left[PM_LOSS_COMMUNICATION];
    double rest = left - (other + moving) / losses->elapsed;

    return pm_report_split(report) < PM_SPLIT_ESTIMATE && moving > 0 && rest > left / 2 ? rest : 0;
}

struct pm_losses pm_losses_of(const json_t *report)
{
    const json_t *global = pm_report_global(report);
    struct pm_losses losses = {.report = report,
                               .global = global,
                               .elapsed = pm_json_number(global, "elapsed_s"),
                               .ranks = pm_report_covered(report)};
    double *left = losses.left, rest = fmax(0, pm_report_efficiency(global, PM_PARALLEL));
    double work = rest * fmin(1, pm_report_efficiency(global, PM_COMPUTING));

    left[PM_LOSS_IMBALANCE] = pm_losses_gap(&losses, global, "useful_s.max", "useful_s.mean");
    /* Time in a deadlock is left out: no advice on efficiency would help with it. */
    left[PM_LOSS_COMMUNICATION] =
        fmax(0, pm_losses_gap(&losses, global, "elapsed_s", "useful_s.max") -
                    pm_losses_standstill(&losses));
    left[PM_LOSS_SERIAL_CODE] = pm_losses_gap(&losses, global, "useful_s.mean", "openmp.offered_s");
    left[PM_LOSS_THREAD_WAIT] =
        pm_losses_gap(&losses, global, "openmp.offered_s", "openmp.useful_s");
    left[PM_LOSS_CORE] = rest * (1 - fmin(1, pm_report_efficiency(global, PM_COMPUTING_CORE)));
    left[PM_LOSS_FILE_IO] =
        work / fmin(1, pm_report_efficiency(global, PM_COMPUTING_FILE_IO)) - work;
    if (!(left[PM_LOSS_FILE_IO] >= 0)) /* no work at all is left */
        left[PM_LOSS_FILE_IO] =
            (rest - left[PM_LOSS_CORE]) * fmin(1, pm_report_efficiency(global, PM_COMPUTING_SLEEP));
    left[PM_LOSS_SLEEP] = fmax(0, rest - work - left[PM_LOSS_CORE] - left[PM_LOSS_FILE_IO]);
    losses.waiting = fmax(pm_losses_gap(&losses, global, "ideal_s", "useful_s.max"),
                          pm_losses_inferred_wait(&losses));
    return losses;
}

double pm_stall_seconds(const json_t *holder, enum pm_loss stall)
{
    return fmax(0, stall == PM_LOSS_CORE    ? pm_json_number(holder, "outside_mpi.runnable_s")
                   : stall == PM_LOSS_SLEEP ? pm_outside_sleep(holder)
                                            : pm_outside_file_io(holder));
}

/* In a large run the rows of "per_rank" are means of groups, but "slowest" has single ranks. */
static const json_t *row_at(const json_t *report, size_t index)
{
    const json_t *rows = json_object_get(report, "per_rank");

    return index < json_array_size(rows)
               ? json_array_get(rows, index)
               : json_array_get(json_object_get(report, "slowest"), index - json_array_size(rows));
}

const json_t *pm_stall_worst(const json_t *report, enum pm_loss stall)
{
    const json_t *worst = NULL, *row;

    for (size_t i = 0; (row = row_at(report, i)); i++)
        if (pm_stall_seconds(row, stall) > pm_stall_seconds(worst, stall))
            worst = row;
    return worst;
}

static double without(const json_t *holder, double useful, unsigned stalls)
{
    for (int stall = 0; stall < PM_STALLS; stall++)
        useful -= stalls >> stall & 1 ? pm_stall_seconds(holder, stall) : 0;
    return useful;
}

/* The load imbalance that the run would have had without these stalls. */
static double imbalance_without(const struct pm_losses *losses, unsigned stalls)
{
    double mean = without(losses->global, pm_json_number(losses->global, "useful_s.mean"), stalls);
    double most = mean;
    const json_t *row;

    for (size_t i = 0; (row = row_at(losses->report, i)); i++)
        most = fmax(most, without(row, pm_json_number(row, "useful_s"), stalls));
    return (most - mean) / losses->elapsed;
}

struct pm_claim pm_losses_stall(const struct pm_losses *losses, enum pm_loss stall)
{
    double mean = pm_stall_seconds(losses->global, stall) / losses->elapsed;
    double most = pm_stall_seconds(pm_stall_worst(losses->report, stall), stall) / losses->elapsed;
    double imbalance = fmax(0, imbalance_without(losses, losses->stalls_taken) -
                                   imbalance_without(losses, losses->stalls_taken | 1U << stall));
    struct pm_claim claim = {0};

    claim.of[stall] = losses->left[stall];
    /* The rest of a stall is in the time of the OpenMP threads that idle meanwhile. */
    claim.of[PM_LOSS_SERIAL_CODE] = stall == PM_LOSS_CORE ? 0 : mean - losses->left[stall];
    claim.of[PM_LOSS_IMBALANCE] = imbalance;
    /* If the stalled rank has less to compute, the others wait for it in some steps only. */
    claim.of[PM_LOSS_COMMUNICATION] = fmin(most - mean - imbalance, losses->waiting);
    return claim;
}

double pm_losses_limit(const struct pm_losses *losses, struct pm_claim *claim)
{
    double sum = 0;

    for (int i = 0; i < PM_LOSSES; i++)
        sum += claim->of[i] = fmin(fmax(0, claim->of[i]), losses->left[i]);
    return sum;
}

void pm_losses_take(struct pm_losses *losses, const struct pm_claim *claim)
{
    bool for_stall = false;

    for (int i = 0; i < PM_LOSSES; i++) {
        losses->left[i] = fmax(0, losses->left[i] - claim->of[i]);
        if (i < PM_STALLS && claim->of[i] > 0) {
            losses->stalls_taken |= 1U << i;
            for_stall = true;
        }
    }
    if (for_stall)
        losses->waiting = fmax(0, losses->waiting - claim->of[PM_LOSS_COMMUNICATION]);
}
