/* Advice on the time that even the busiest rank spends in MPI. */
#include <math.h>
#include <string.h>

#include "reporter/analysis/advice.h"
#include "reporter/analysis/calls.h"
#include "reporter/analysis/rank_order.h"
#include "reporter/analysis/words.h"
#include "reporter/report/report.h"

enum {
    SMALL_BYTES = 1023,
    FLOOD_PER_SECOND = 5000, /* of one rank */
    POLLS_PER_SECOND = 5000,
    SMALL_IO_BYTES = 64 << 10,
};

/* A network so slow that time which it cannot explain was spent waiting. */
#define SLOW_CALL_S 100e-6
#define SLOW_BYTES_PER_S 50e6
/* A small message that seems to take longer was waiting for its sender. */
#define SMALL_ON_NODE_S 10e-6
#define SMALL_BETWEEN_NODES_S 100e-6
/* The share of the bytes that a new order must move onto the nodes. */
#define ORDER_GAIN_MIN 0.15

#define POINT_TO_POINT "send receive wait poll"

static double share_of(const struct pm_case *run, double rank_seconds)
{
    return rank_seconds / (run->ranks * run->elapsed);
}

static double per_second(const struct pm_case *run, double count)
{
    return count / run->ranks / run->elapsed;
}

/* Takes up to `share` from what is unexplained. Gives 0 if that is not worth a finding. */
static double take(struct pm_case *run, double share)
{
    share = fmin(fmax(0, share), run->communication);
    if (share < PM_ADVICE_SHARE_MIN)
        return 0;
    run->communication -= share;
    return share;
}

void pm_rule_io(struct pm_case *run, struct pm_finding *finding)
{
    const json_t *rows = json_object_get(run->report, "per_rank"), *longest = NULL;
    double mean = pm_json_number_or(run->report, "time.io_s", 0) / run->ranks, most = mean;

    for (size_t i = 0; i < json_array_size(rows); i++)
        if (pm_json_number(json_array_get(rows, i), "io_s") > most) {
            longest = json_array_get(rows, i);
            most = pm_json_number(longest, "io_s");
        }
    /* While one rank writes, the others wait for it. */
    double share = take(run, most / run->elapsed);
    if (!share)
        return;
    bool funnelled = most > 1.5 * mean;
    bool small = pm_calls_messages(run->report, "io", SMALL_IO_BYTES - 1) >
                 pm_calls_messages(run->report, "io", INFINITY) / 2;
    struct pm_phrase who = {"The average rank"};

    if (funnelled)
        snprintf(who.text, sizeof who.text, "Rank %.0f", pm_json_number_or(longest, "rank", 0));
    *finding = (struct pm_finding){
        share, "Ranks wait for file I/O",
        json_sprintf("%s spent %s in MPI-IO, most in %s; %s in all.", who.text,
                     pm_text_seconds(funnelled ? most : mean).text,
                     pm_calls_top(run->report, "io", "time_s").text,
                     pm_text_bytes(pm_calls_sum(run->report, "io", "bytes")).text),
        json_string(funnelled ? "Let every rank move its own part, with MPI_File_write_at_all or "
                                "MPI_File_read_at_all."
                    : small   ? "Gather the pieces into blocks of 1 MiB or more, and use the "
                                "collective calls, such as MPI_File_write_at_all."
                              : "Read or write less often, or stripe the file over more servers "
                                "(the hint striping_factor).")};
}

/* Without an exact split: the share of waiting that so few and so small messages leave. */
static double surely_waiting(const struct pm_case *run)
{
    const char *kinds = "send receive wait collective one_sided";
    double moving = pm_calls_sum(run->report, kinds, "count") / run->ranks * SLOW_CALL_S +
                    pm_calls_sum(run->report, kinds, "bytes") / SLOW_BYTES_PER_S /
                        pm_json_number(run->report, "nodes");
    double other = share_of(run, pm_calls_sum(run->report, "setup io", "time_s"));
    double rest = run->communication - other - moving / run->elapsed;

    return pm_report_split(run->report) < PM_SPLIT_ESTIMATE && moving > 0 &&
                   rest > run->communication / 2
               ? rest
               : 0;
}

void pm_rule_serialization(struct pm_case *run, struct pm_finding *finding)
{
    const json_t *late = json_array_get(pm_json_get(run->report, "trace.late_senders"), 0);
    double measured = pm_case_gap(run, run->global, "ideal_s", "useful_s.max");
    double inferred = surely_waiting(run), share = take(run, fmax(measured, inferred));
    struct pm_word percent = pm_text_percent(share);

    if (!share)
        return;
    *finding = (struct pm_finding){share, "Serialization: ranks take turns waiting", NULL, NULL};
    if (share_of(run, pm_json_number(run->report, "trace.late_sender_s")) > share / 2 && late) {
        finding->evidence = json_sprintf("Ranks waited %s in %s for a late sender.",
                                         pm_text_seconds(pm_json_number(late, "time_s")).text,
                                         pm_words_site(late).text);
        finding->next_step = json_sprintf("Reach %s sooner, or pass the work on in smaller pieces.",
                                          pm_words_site(json_object_get(late, "sender")).text);
    } else if (measured > inferred / 2) {
        finding->evidence = json_sprintf(
            "The last rank to reach %s changes from step to step, which costs %s of the run.",
            pm_calls_top(run->report, "collective", "time_s").text, percent.text);
        finding->next_step =
            json_object_get(run->report, "trace")
                ? json_string("Balance the work as the program runs, or synchronize less often.")
                : json_sprintf("Balance the work as the program runs, or synchronize less often. "
                               "%s shows who is late when.",
                               run->trace);
    } else {
        finding->evidence = json_sprintf(
            "Every rank waits for %s of the run, most in %s, with little data to move.",
            percent.text, pm_calls_top(run->report, NULL, "time_s").text);
        finding->next_step = json_sprintf(
            "Run again with %s, which finds the late senders in the chain.", run->trace);
    }
}

void pm_rule_small_messages(struct pm_case *run, struct pm_finding *finding)
{
    static const struct flood {
        const char *sizes, *calls, *senders, *noun, *next_step;
    } floods[] = {
        {"point_to_point", POINT_TO_POINT, "send", "messages",
         "Pack what goes to one rank into one message, or use fewer ranks with more work each."},
        {"collective", "collective", "collective", "collective calls",
         "Combine several values in one call, call it less often, or use fewer ranks."},
        {"one_sided", "one_sided", "one_sided", "one-sided calls",
         "Move more data with each call, and synchronize the window less often."},
    };
    const struct flood *worst = NULL;
    double most = 0, seconds = 0, count = 0;
    double each =
        pm_json_number(run->report, "nodes") > 1 ? SMALL_BETWEEN_NODES_S : SMALL_ON_NODE_S;

    for (const struct flood *flood = floods; flood < floods + sizeof floods / sizeof *floods;
         flood++) {
        double small = pm_calls_messages(run->report, flood->sizes, SMALL_BYTES);
        double hops = strcmp(flood->sizes, "collective") ? 1 : fmax(1, log2(run->ranks));
        double time = fmin(pm_calls_sum(run->report, flood->calls, "time_s"), small * hops * each);

        if (per_second(run, small) < FLOOD_PER_SECOND ||
            small < 0.8 * pm_calls_messages(run->report, flood->sizes, INFINITY))
            continue;
        seconds += time;
        if (time > most) {
            worst = flood;
            most = time;
            count = small;
        }
    }
    double share = take(run, share_of(run, seconds));
    if (!share || !worst)
        return;
    *finding = (struct pm_finding){
        share, "A flood of small messages",
        json_sprintf("Each rank has %s %s a second of under 1 KiB, most in %s.",
                     pm_text_count(round(per_second(run, count))).text, worst->noun,
                     pm_calls_top(run->report, worst->senders, "count").text),
        json_string(worst->next_step)};
}

void pm_rule_polling(struct pm_case *run, struct pm_finding *finding)
{
    double polls = pm_calls_sum(run->report, "poll", "count");
    double spinning = share_of(run, pm_calls_sum(run->report, "poll", "time_s") +
                                        pm_json_number_or(run->report, "time.polling_s", 0));
    /* Spinning may be only how ranks wait for another cause, which must then come first. */
    double share =
        fmin(spinning, fmax(pm_case_gap(run, run->global, "useful_s.max", "useful_s.mean"),
                            run->communication));

    if (share < PM_ADVICE_SHARE_MIN || per_second(run, polls) < POLLS_PER_SECOND)
        return;
    take(run, share);
    *finding = (struct pm_finding){
        share, "Ranks spin while polling",
        json_sprintf("%s polls took %s of the time, most in %s.", pm_text_count(polls).text,
                     pm_text_percent(fmin(1, spinning)).text,
                     pm_calls_top(run->report, "poll", "count").text),
        json_string("Do useful work between the polls, or block in MPI_Wait or MPI_Probe if there "
                    "is none.")};
}

void pm_rule_rank_order(struct pm_case *run, struct pm_finding *finding)
{
    double now = pm_rank_order_share(run->report, "current");
    double best = pm_rank_order_share(run->report, "computed");
    double moving = share_of(run, pm_calls_sum(run->report, POINT_TO_POINT, "time_s"));

    if (!(best - now >= ORDER_GAIN_MIN))
        return;
    /* The time of the bytes that need not have left their node. */
    double share = take(run, fmin(moving, run->communication) * (best - now) / (1 - now));
    if (!share)
        return;
    *finding = (struct pm_finding){
        share, "Ranks that talk most are on different nodes",
        json_sprintf("%s of %s of messages stayed on a node; another order keeps %s there.",
                     pm_text_percent(now).text,
                     pm_text_bytes(pm_json_number(run->report, "rank_order.bytes")).text,
                     pm_text_percent(best).text),
        json_string(pm_json_text_is(run->report, "rank_order.method", "block") && run->slurm
                        ? "Run with srun --distribution=block."
                        : "Write that order with popmeter report --format hostfile, for "
                          "SLURM_HOSTFILE and srun --distribution=arbitrary.")};
}

void pm_rule_transfer(struct pm_case *run, struct pm_finding *finding)
{
    const char *kinds = POINT_TO_POINT " collective one_sided";
    double seconds = pm_calls_sum(run->report, kinds, "time_s");
    double unexplained = pm_case_gap(run, run->global, "elapsed_s", "ideal_s");

    /* Of a bound, only the time after the last rank has entered a collective is surely transfer. */
    if (pm_report_split(run->report) < PM_SPLIT_ESTIMATE) {
        kinds = "collective";
        seconds = pm_calls_sum(run->report, kinds, "operation_s");
    }
    double share = take(run, fmin(unexplained, share_of(run, seconds)));

    if (!share)
        return;
    *finding = (struct pm_finding){
        share, "Moving data takes much of the time",
        json_sprintf("An instant network would save %s of the run. %s moved, the longest in %s.",
                     pm_text_percent(share).text,
                     pm_text_bytes(pm_calls_sum(run->report, kinds, "bytes")).text,
                     pm_calls_top(run->report, kinds, "time_s").text),
        json_string(
            "Send less, overlap it with work through non-blocking calls, or use fewer ranks "
            "with more work each.")};
}

void pm_rule_communication(struct pm_case *run, struct pm_finding *finding)
{
    double whole = pm_case_gap(run, run->global, "elapsed_s", "useful_s.max");

    /* The rest of a loss that has a name already is not news. */
    if (run->communication < whole / 2 || run->communication < PM_ADVICE_SHARE_MIN)
        return;
    bool setup = pm_calls_sum(run->report, "setup", "time_s") >
                 pm_calls_sum(run->report, NULL, "time_s") / 2;

    *finding = (struct pm_finding){
        run->communication, "Much of the time goes to communication",
        json_sprintf(
            "Even the busiest rank spent %s of the run in MPI; the most costly call is %s.",
            pm_text_percent(whole).text, pm_calls_top(run->report, NULL, "time_s").text),
        setup ? json_string("Create communicators and windows once, and keep them.")
        : json_object_get(run->report, "trace")
            ? json_string(
                  "Look at that call in the trace's timeline: popmeter report --format html.")
            : json_sprintf(
                  "Run again with %s, which tells waiting for a late rank from moving data.",
                  run->trace)};
}
