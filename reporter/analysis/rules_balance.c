/* Advice on work that is shared unevenly: among nodes, among ranks and among threads. */
#include <math.h>

#include "reporter/analysis/advice.h"
#include "reporter/analysis/words.h"
#include "reporter/report/describe.h"
#include "reporter/report/outside.h"
#include "reporter/report/report.h"
#include "reporter/report/standing.h"

enum {
    SLOW_NODES_ONE_IN = 8, /* more slow nodes than this point to the program, not to the machine */
    BETWEEN_TO_WITHIN = 3, /* a slow node slows all its ranks alike */
};

static double gap_between(const json_t *region, const void *paths)
{
    const char *const *path = paths;

    return pm_json_number(region, path[0]) - pm_json_number(region, path[1]);
}

static struct pm_phrase costliest_region(const struct pm_advice_run *run, const char *more,
                                         const char *less)
{
    return pm_advice_region(run, gap_between, (const char *const[]){more, less});
}

static double work_of(const json_t *row)
{
    return pm_outside_work(row, pm_json_number(row, "useful_s"));
}

static double mean_work(const struct pm_advice_run *run)
{
    return pm_outside_work(run->global, pm_json_number(run->global, "useful_s.mean"));
}

/* The row of the rank that computed longest, of those that were longest outside MPI. */
static const json_t *busiest_row(const struct pm_advice_run *run)
{
    const json_t *rows = json_object_get(run->report, "slowest"),
                 *busiest = json_array_get(rows, 0);

    for (size_t i = 1; i < json_array_size(rows); i++)
        if (work_of(json_array_get(rows, i)) > work_of(busiest))
            busiest = json_array_get(rows, i);
    return busiest;
}

static const char *busiest_host(const struct pm_advice_run *run)
{
    return pm_json_text(busiest_row(run), "host");
}

void pm_rule_slow_node(struct pm_advice_run *run, struct pm_finding *finding)
{
    const json_t *rows = json_object_get(run->report, "per_node"), *slowest = NULL;
    double between = pm_advice_gap(run, run->global, "useful_s.node_max", "useful_s.mean");
    double within = pm_advice_gap(run, run->global, "useful_s.max", "useful_s.node_max");
    double most = pm_json_number(run->global, "useful_s.node_max");
    double mean = pm_json_number(run->global, "useful_s.mean");
    double nodes = pm_json_number(run->report, "nodes"), slow = 0;

    between = fmin(between, run->losses.left[PM_LOSS_IMBALANCE]);
    if (between < PM_ADVICE_SHARE_MIN || between < BETWEEN_TO_WITHIN * within)
        return;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);

        if (pm_json_number(row, "useful_s") > (most + mean) / 2)
            slow += pm_json_number_or(row, "count", 1);
        if (!(pm_json_number(row, "useful_s") <= pm_json_number(slowest, "useful_s")))
            slowest = row;
    }
    /* In a large run, a row is a group of nodes. */
    bool single = pm_json_number_or(slowest, "count", 1) == 1;
    const char *host = single ? pm_json_text(slowest, "host") : busiest_host(run);
    double ranks = single ? pm_json_number(slowest, "ranks") : round(run->ranks / nodes);

    /* With one rank, nothing tells a slow node from an overloaded rank. */
    if (!host || !(ranks >= 2) || slow > fmax(1, nodes / SLOW_NODES_ONE_IN))
        return;
    struct pm_phrase name = pm_words_name(host);
    pm_advice_claim_one(run, finding, PM_LOSS_IMBALANCE, between);
    if (!isnan(pm_report_efficiency(run->global, PM_LOAD_BALANCE_BETWEEN_NODES)))
        finding->metric = PM_LOAD_BALANCE_BETWEEN_NODES;
    most = pm_outside_work(slowest, most);
    mean = mean_work(run);
    pm_advice_say(
        finding,
        slow > 1 ? "A few nodes are slower than the rest" : "One node is slower than the rest",
        "node imbalance",
        json_sprintf(
            "The %s on %s worked %s each, against %s on the other nodes.",
            pm_text_amount(ranks, "rank").text, name.text, pm_text_seconds(most).text,
            pm_text_seconds((mean * run->ranks - most * ranks) / (run->ranks - ranks)).text),
        json_sprintf("Run again with%s%s. If that cures it, tell the site; if not, those ranks "
                     "have more work.",
                     pm_json_text(run->report, "job.id") ? " --exclude=" : "out ", name.text));
}

/* The ranks that exceed the mean work by at least 80% as much as the busiest does. */
static json_t *busiest_ranks(const struct pm_advice_run *run, double most, double mean)
{
    const json_t *rows = json_object_get(run->report, "per_rank");
    json_t *ranges = json_array();

    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        json_int_t first = pm_json_number_or(row, "rank", 0);

        if (work_of(row) >= most - (most - mean) / 5)
            pm_ranges_append(ranges, first, first + pm_json_number_or(row, "count", 1) - 1);
    }
    if (!json_array_size(ranges)) {
        json_int_t rank = pm_json_number_or(run->global, "useful_s.max_rank", -1);

        if (rank >= 0)
            pm_ranges_append(ranges, rank, rank);
    }
    return ranges;
}

static json_t *how_to_balance(const struct pm_advice_run *run)
{
    const json_t *cause =
        json_array_get(pm_json_get(run->report, "profile.imbalance.functions"), 0);

    if (pm_json_text(cause, "name"))
        return json_sprintf("Spread the work of %s%s more evenly: it is %s of the excess.",
                            pm_words_function(pm_json_text(cause, "name")).text,
                            pm_words_optional(" at ", pm_describe_site(cause).text).text,
                            pm_text_percent(pm_json_number(cause, "share")).text);
    if (pm_json_number(run->report, "profile.samples") > 0 &&
        isnan(pm_report_efficiency(run->global, PM_COMPUTING)))
        return json_string("The extra time is not CPU time: look for file access or sleeping on "
                           "the busiest rank.");
    return json_sprintf("Spread the work more evenly, or turn on the program's load balancing. "
                        "%s names the functions.",
                        run->profile);
}

/* With an uneven split, even the busiest rank waits in the parts of a step where another has more.
 * That is put down to the imbalance if this is the worse factor and no serialization was measured.
 */
static double uneven_steps(const struct pm_advice_run *run)
{
    double inferred = pm_losses_inferred_wait(&run->losses);

    return pm_report_efficiency(run->global, PM_LOAD_BALANCE) <
                       pm_report_efficiency(run->global, PM_COMMUNICATION) &&
                   pm_advice_gap(run, run->global, "ideal_s", "useful_s.max") < inferred / 2
               ? inferred
               : 0;
}

void pm_rule_overloaded_rank(struct pm_advice_run *run, struct pm_finding *finding)
{
    double most = pm_outside_work(busiest_row(run), pm_json_number(run->global, "useful_s.max"));
    double mean = mean_work(run);
    /* A killed rank's last stretch outside MPI may have been anything. */
    bool unknown = json_is_null(json_object_get(run->global, "outside_mpi"));

    if (run->losses.left[PM_LOSS_IMBALANCE] < PM_ADVICE_SHARE_MIN)
        return;
    struct pm_claim claim = {
        .of = {[PM_LOSS_IMBALANCE] = 1, [PM_LOSS_COMMUNICATION] = uneven_steps(run)}};
    pm_advice_claim(run, finding, claim);
    finding->metric = PM_LOAD_BALANCE;
    json_t *ranges = busiest_ranks(run, most, mean);
    const json_t *first = json_array_get(ranges, 0);
    bool several = json_array_size(ranges) > 1 ||
                   (first && !json_equal(json_array_get(first, 0), json_array_get(first, 1)));
    bool placed = !several && pm_json_number(run->report, "nodes") > 1;

    pm_advice_say(finding,
                  several ? "Load imbalance: some ranks are overloaded"
                          : "Load imbalance: one rank is overloaded",
                  "load imbalance",
                  json_sprintf("%s%s %s %s%s, against a mean of %s%s.",
                               first ? pm_words_ranks(ranges).text : "The busiest rank",
                               pm_words_optional(" on ", placed ? busiest_host(run) : NULL).text,
                               unknown ? "was outside MPI for" : "worked", several ? "up to " : "",
                               pm_text_seconds(most).text, pm_text_seconds(mean).text,
                               costliest_region(run, "useful_s.max", "useful_s.mean").text),
                  how_to_balance(run));
    json_decref(ranges);
}

void pm_rule_openmp_serial(struct pm_advice_run *run, struct pm_finding *finding)
{
    double threads = pm_json_number(run->global, "openmp.threads");
    double share = threads > 1 ? pm_advice_claim_one(run, finding, PM_LOSS_SERIAL_CODE, 1) : 0;

    if (!share)
        return;
    /* All threads but one are idle for the whole of the serial time. */
    double serial = fmin(1, share * threads / (threads - 1));
    pm_advice_say(
        finding, "OpenMP threads idle during serial code", "serial code",
        json_sprintf("For %s of the run, only 1 of a rank's %.0f threads worked%s.",
                     pm_text_percent(serial).text, threads,
                     costliest_region(run, "useful_s.mean", "openmp.offered_s").text),
        json_sprintf("Use more ranks with OMP_NUM_THREADS=%.0f, or make that code parallel; %s "
                     "shows it.",
                     floor(threads / 2),
                     json_object_get(run->report, "profile") ? "the profile" : run->profile));
}

void pm_rule_openmp_imbalance(struct pm_advice_run *run, struct pm_finding *finding)
{
    double share = pm_advice_claim_one(run, finding, PM_LOSS_THREAD_WAIT, 1);

    if (!share)
        return;
    pm_advice_say(
        finding, "OpenMP threads wait for each other", "thread imbalance",
        json_sprintf("The average thread waited %s inside parallel regions%s.",
                     pm_text_seconds(share * run->elapsed).text,
                     costliest_region(run, "openmp.offered_s", "openmp.useful_s").text),
        json_sprintf(
            "Try schedule(dynamic) or schedule(guided) on the uneven loops; %s shows them.",
            json_object_get(run->report, "profile") ? "the profile" : run->profile));
}
