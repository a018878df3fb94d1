/* The one sentence that judges a run, and the main loss that it and the tree name. */
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "reporter/analysis/advice.h"
#include "reporter/analysis/analysis.h"
#include "reporter/analysis/losses.h"
#include "reporter/analysis/rating.h"
#include "reporter/base/text.h"

struct main_loss {
    const char *cause, *metric;
};

static bool is_worse(const json_t *region, enum pm_metric metric, enum pm_metric other)
{
    return pm_report_efficiency(region, metric) < pm_report_efficiency(region, other);
}

static struct main_loss in_row(const char *cause, enum pm_metric metric)
{
    return (struct main_loss){cause, pm_metric_table[metric].key};
}

static struct main_loss communication_loss(const json_t *report)
{
    const json_t *global = pm_report_global(report);
    double lost =
        (1 - pm_report_efficiency(global, PM_COMMUNICATION)) * pm_report_rank_seconds(report);

    if (pm_json_number(report, "time.io_s") > lost / 2)
        return in_row("MPI-IO", PM_COMMUNICATION);
    if (is_worse(global, PM_SERIALIZATION, PM_TRANSFER))
        return in_row("serialization", PM_SERIALIZATION);
    /* Where transfer is only a lower bound, the loss may be serialization all the same. */
    if (is_worse(global, PM_TRANSFER, PM_SERIALIZATION) &&
        pm_report_split(report) >= PM_SPLIT_ESTIMATE)
        return in_row("data transfer", PM_TRANSFER);
    return in_row("communication", PM_COMMUNICATION);
}

/* For a run without a finding: the leaf of the tree with the lowest factor. */
static struct main_loss lowest_factor(const json_t *report)
{
    static const char *const causes[PM_LOSSES] = {
        [PM_LOSS_CORE] = "waiting for cores",  [PM_LOSS_SLEEP] = "sleep outside MPI",
        [PM_LOSS_FILE_IO] = "file I/O",        [PM_LOSS_IMBALANCE] = "load imbalance",
        [PM_LOSS_SERIAL_CODE] = "serial code", [PM_LOSS_THREAD_WAIT] = "thread imbalance"};
    const json_t *global = pm_report_global(report);
    enum pm_loss worst = PM_LOSS_COMMUNICATION;

    for (int loss = 0; loss < PM_LOSSES; loss++)
        if (is_worse(global, pm_loss_metric(loss), pm_loss_metric(worst)))
            worst = loss;
    if (1 - pm_report_idle_share(report) < pm_report_efficiency(global, pm_loss_metric(worst)))
        return (struct main_loss){"idle cores", NULL};
    if (worst == PM_LOSS_COMMUNICATION)
        return communication_loss(report);
    if (worst == PM_LOSS_IMBALANCE &&
        is_worse(global, PM_LOAD_BALANCE_BETWEEN_NODES, PM_LOAD_BALANCE_IN_NODE))
        return in_row("node imbalance", PM_LOAD_BALANCE_BETWEEN_NODES);
    return in_row(causes[worst], pm_loss_metric(worst));
}

static struct main_loss main_loss(const json_t *report)
{
    const json_t *first = pm_first_finding(report);
    struct pm_losses losses = pm_losses_of(report);

    if (pm_json_text(first, "cause") && pm_json_number(first, "core_hours") > 0)
        return (struct main_loss){pm_json_text(first, "cause"), pm_json_text(first, "metric")};
    if (pm_losses_standstill(&losses) > (1 - pm_report_work_share(report)) / 2)
        return in_row("a standstill", PM_COMMUNICATION);
    return lowest_factor(report);
}

/* The sentence fits one line of the box, 76 characters, if it starts with a band. */
static json_t *verdict(const json_t *report, const char *band, const char *cause)
{
    const json_t *first = pm_first_finding(report);
    double percent = round(100 * pm_report_work_share(report));

    if (isnan(percent))
        return json_string("No time was measured, so there is no verdict.");
    if (!band)
        return json_sprintf(
            "No overall verdict: %s of %s ranks did useful work %.0f%% of the time.",
            pm_text_count(pm_report_covered(report)).text,
            pm_text_count(pm_json_number(report, "ranks")).text, percent);
    /* A finding in a good run is of a fault whose cost the figures do not show. */
    if (!cause && pm_json_text(first, "cause"))
        return json_sprintf("Doubtful: %.0f%% of the time was useful work, but with %s.", percent,
                            pm_json_text(first, "cause"));
    if (pm_report_status(report) == PM_STATUS_PARTIAL)
        band = "unfinished";
    return json_sprintf("%c%s: %.0f%% of the time was useful work%s%s.", toupper(*band), band + 1,
                        percent, cause ? "; the main loss is " : "", cause ? cause : "");
}

/* Whether the job has GPUs, and most of the loss is time in which ranks or threads sleep. */
static bool may_wait_for_gpus(const json_t *report)
{
    if (!pm_json_is_true(report, "job.has_gpus"))
        return false;
    struct pm_losses losses = pm_losses_of(report);
    return losses.left[PM_LOSS_SLEEP] + losses.left[PM_LOSS_SERIAL_CODE] >
           (1 - pm_report_work_share(report)) / 2;
}

void pm_report_set_verdict(json_t *report)
{
    const char *band = pm_report_band(report, pm_report_work_share(report));
    bool has_loss = band && strcmp(band, "good") != 0;
    bool is_unclear = has_loss && may_wait_for_gpus(report);
    struct main_loss loss = has_loss && !is_unclear ? main_loss(report) : (struct main_loss){0};

    pm_json_set(report, "verdict",
                is_unclear ? json_string("No verdict: the cores may be waiting for GPUs, which "
                                         "popmeter job judges.")
                           : verdict(report, band, loss.cause));
    pm_json_set(report, "main_loss",
                loss.cause ? json_pack("{ss ss?}", "cause", loss.cause, "metric", loss.metric)
                           : json_null());
}
