/* Advice on the time that even the busiest rank spends in MPI. */
#include <math.h>
#include <string.h>

#include "reporter/analysis/advice.h"
#include "reporter/analysis/calls.h"
#include "reporter/analysis/rank_order.h"
#include "reporter/analysis/rating.h"
#include "reporter/analysis/words.h"

enum {
    SMALL_BYTES = 1023,
    FLOOD_PER_SECOND = 5000, /* of one rank */
    POLLS_PER_SECOND = 5000,
    SMALL_IO_BYTES = 64 << 10,
};

/* A small message that seems to take longer was waiting for its sender. */
#define SMALL_ON_NODE_S 10e-6
#define SMALL_BETWEEN_NODES_S 100e-6
/* A new order is advised if it keeps this much more of the bytes within nodes. */
#define ORDER_GAIN_MIN 0.15

#define POINT_TO_POINT "send receive wait poll"
#define BARRIERS "MPI_Barrier MPI_Ibarrier"
#define STRIPE                                                                                     \
    "Read or write less often, or stripe the file over more servers (the hint striping_factor)."

static double share_of(const struct pm_advice_run *run, double rank_seconds)
{
    return rank_seconds / (run->ranks * run->elapsed);
}

static double per_second(const struct pm_advice_run *run, double count)
{
    return count / run->ranks / run->elapsed;
}

static double left(const struct pm_advice_run *run)
{
    return run->losses.left[PM_LOSS_COMMUNICATION];
}

static double claim_loss(struct pm_advice_run *run, struct pm_finding *finding, double share)
{
    return pm_advice_claim_one(run, finding, PM_LOSS_COMMUNICATION, share);
}

/* Points to a factor of the communication efficiency if that shows most of the finding's `share`.
 */
static void point_to(const struct pm_advice_run *run, struct pm_finding *finding,
                     enum pm_metric factor, double share)
{
    bool bound = factor == PM_TRANSFER && pm_report_split(run->report) < PM_SPLIT_ESTIMATE;

    if (!bound && 1 - pm_report_efficiency(run->global, factor) > share / 2)
        finding->metric = factor;
}

static const char *how_to_speed_up_io(const struct pm_advice_run *run, bool one_rank_leads)
{
    const char *call = pm_json_text_or(pm_calls_most(run->report, "io", "time_s"), "name", "");
    bool small = pm_calls_messages(run->report, "io", SMALL_IO_BYTES - 1) >
                 pm_calls_messages(run->report, "io", INFINITY) / 2;
    bool moves = strstr(call, "read") || strstr(call, "write");

    if (!moves && *call)
        return "Open, resize, sync and close files less often: keep them open across steps.";
    if (strstr(call, "_all") || strstr(call, "_ordered"))
        return small
                   ? "Move larger blocks with each call, 1 MiB or more, or use larger HDF5 chunks."
                   : STRIPE;
    if (one_rank_leads)
        return "Let every rank move its own part, with MPI_File_write_at_all or "
               "MPI_File_read_at_all.";
    return small ? "Gather the pieces into blocks of 1 MiB or more, and use the collective calls, "
                   "such as MPI_File_write_at_all."
                 : STRIPE;
}

void pm_rule_io(struct pm_advice_run *run, struct pm_finding *finding)
{
    const json_t *rows = json_object_get(run->report, "per_rank"), *longest = NULL;
    double mean = pm_json_number_or(run->report, "time.io_s", 0) / run->ranks, most = mean;

    for (size_t i = 0; i < json_array_size(rows); i++)
        if (pm_json_number(json_array_get(rows, i), "io_s") > most) {
            longest = json_array_get(rows, i);
            most = pm_json_number(longest, "io_s");
        }
    /* While one rank writes, the others wait for it. */
    double share = claim_loss(run, finding, most / run->elapsed);
    if (!share)
        return;
    bool one_rank_leads = most > 1.5 * mean;
    struct pm_phrase who = pm_text_format(one_rank_leads ? "Rank %.0f" : "The average rank",
                                          pm_json_number_or(longest, "rank", 0));

    pm_advice_say(finding, "Ranks wait for file I/O", "MPI-IO",
                  json_sprintf("%s spent %s in MPI-IO, most in %s; %s in all.", who.text,
                               pm_text_seconds(one_rank_leads ? most : mean).text,
                               pm_calls_top(run->report, "io", "time_s").text,
                               pm_text_bytes(pm_calls_sum(run->report, "io", "bytes")).text),
                  json_string(how_to_speed_up_io(run, one_rank_leads)));
}

void pm_rule_serialization(struct pm_advice_run *run, struct pm_finding *finding)
{
    const json_t *late = json_array_get(pm_json_get(run->report, "trace.late_senders"), 0);
    double measured =
        fmin(pm_advice_gap(run, run->global, "ideal_s", "useful_s.max"), run->losses.waiting);
    double inferred = pm_losses_inferred_wait(&run->losses);
    double share = claim_loss(run, finding, fmax(measured, inferred));
    struct pm_word percent = pm_text_percent(share);

    if (!share)
        return;
    pm_advice_say(finding, "Serialization: ranks take turns waiting", "serialization", NULL, NULL);
    point_to(run, finding, PM_SERIALIZATION, share);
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

void pm_rule_small_messages(struct pm_advice_run *run, struct pm_finding *finding)
{
    static const struct flood {
        const char *sizes, *calls, *senders, *noun, *next_step;
        const char *empty; /* calls that have no size, since they carry no data */
    } floods[] = {
        {"point_to_point", POINT_TO_POINT, "send", "messages",
         "Pack what goes to one rank into one message, or use fewer ranks with more work each.",
         ""},
        {"collective", "collective", "collective", "collective calls",
         "Combine several values in one call, call it less often, or use fewer ranks.", BARRIERS},
        {"one_sided", "one_sided", "one_sided", "one-sided calls",
         "Move more data with each call, and synchronize the window less often.", "MPI_Win_fence"},
    };
    const struct flood *worst = NULL;
    double most = 0, seconds = 0, count = 0;
    double each =
        pm_json_number(run->report, "nodes") > 1 ? SMALL_BETWEEN_NODES_S : SMALL_ON_NODE_S;

    for (const struct flood *flood = floods; flood < floods + sizeof floods / sizeof *floods;
         flood++) {
        double empty = pm_calls_named(run->report, flood->empty, "count");
        double small = pm_calls_messages(run->report, flood->sizes, SMALL_BYTES) + empty;
        double hops = strcmp(flood->sizes, "collective") ? 1 : fmax(1, log2(run->ranks));
        double time = fmin(pm_calls_sum(run->report, flood->calls, "time_s"), small * hops * each);

        if (per_second(run, small) < FLOOD_PER_SECOND ||
            small < 0.8 * (pm_calls_messages(run->report, flood->sizes, INFINITY) + empty))
            continue;
        /* The time after all ranks have entered a collective is surely no waiting. */
        if (pm_calls_sum(run->report, flood->calls, "bytes") < SMALL_BYTES * small)
            time = fmax(time, pm_calls_sum(run->report, flood->calls, "operation_s"));
        seconds += time;
        if (time > most) {
            worst = flood;
            most = time;
            count = small;
        }
    }
    if (!worst || !claim_loss(run, finding, share_of(run, seconds)))
        return;
    bool empty = pm_calls_named(run->report, worst->empty, "count") > count / 2;

    pm_advice_say(
        finding, "A flood of small messages", "small messages",
        json_sprintf("Each rank has %s %s a second %s, most in %s.",
                     pm_text_count(round(per_second(run, count))).text, worst->noun,
                     empty ? "with no data" : "of under 1 KiB",
                     pm_calls_top(run->report, worst->senders, "count").text),
        json_string(
            empty ? "Synchronize less often: few programs need a barrier between their other calls."
                  : worst->next_step));
}

void pm_rule_polling(struct pm_advice_run *run, struct pm_finding *finding)
{
    double polls = pm_calls_sum(run->report, "poll", "count");
    double spinning = share_of(run, pm_calls_sum(run->report, "poll", "time_s"));

    if (spinning < PM_ADVICE_SHARE_MIN || per_second(run, polls) < POLLS_PER_SECOND)
        return;
    /* If polling is only how ranks wait for an earlier cause, the finding has no cost of its own.
     */
    claim_loss(run, finding, spinning);
    bool works = pm_calls_work_between_polls(run->report);

    pm_advice_say(
        finding, works ? "Ranks poll too often while they work" : "Ranks spin while polling",
        "polling",
        json_sprintf("%s polls took %s of the time, most in %s.", pm_text_count(polls).text,
                     pm_text_percent(fmin(1, spinning)).text,
                     pm_calls_top(run->report, "poll", "count").text),
        json_string(works ? "Poll less often, such as after every hundredth piece of work."
                          : "Do useful work between the polls, or block in MPI_Wait or MPI_Probe "
                            "if there is none."));
}

void pm_rule_rank_order(struct pm_advice_run *run, struct pm_finding *finding)
{
    double now = pm_rank_order_share(run->report, "current");
    double best = pm_rank_order_share(run->report, "computed");
    double moving = share_of(run, pm_calls_sum(run->report, POINT_TO_POINT, "time_s"));

    /* The time of the bytes that need not have left their node. */
    double avoidable = (best - now) / (1 - now);
    double whole = pm_advice_gap(run, run->global, "elapsed_s", "useful_s.max");

    if (!(best - now >= ORDER_GAIN_MIN) ||
        !(fmin(moving, whole) * avoidable >= PM_ADVICE_SHARE_MIN))
        return;
    /* The bytes are a fact, so the finding stands without a cost if another cause has taken that.
     */
    claim_loss(run, finding, fmin(moving, left(run)) * avoidable);
    pm_advice_say(
        finding, "Ranks that talk most are on different nodes", "the rank order",
        json_sprintf("%s of %s of messages stayed on a node; another order keeps %s there.",
                     pm_text_percent(now).text,
                     pm_text_bytes(pm_json_number(run->report, "rank_order.bytes")).text,
                     pm_text_percent(best).text),
        json_string(pm_json_text_is(run->report, "rank_order.method", "block") && run->slurm
                        ? "Run with srun --distribution=block."
                        : "Write that order with popmeter report --format hostfile, for "
                          "SLURM_HOSTFILE and srun --distribution=arbitrary."));
}

void pm_rule_transfer(struct pm_advice_run *run, struct pm_finding *finding)
{
    const char *kinds = POINT_TO_POINT " collective one_sided";
    double seconds = pm_calls_sum(run->report, kinds, "time_s");
    double unexplained = pm_advice_gap(run, run->global, "elapsed_s", "ideal_s");
    bool measured = pm_report_split(run->report) >= PM_SPLIT_ESTIMATE;

    /* If transfer is a bound, count only the time after all ranks have entered a collective. */
    if (!measured) {
        kinds = "collective";
        seconds = pm_calls_sum(run->report, kinds, "operation_s");
    }
    /* With next to no data to move, the time is latency or waiting. */
    double messages = pm_calls_messages(run->report, "collective", INFINITY) +
                      pm_calls_named(run->report, BARRIERS, "count") +
                      (measured ? pm_calls_messages(run->report, "point_to_point", INFINITY) : 0);
    bool moves = pm_calls_sum(run->report, kinds, "bytes") >= SMALL_BYTES * messages;
    double share = moves ? claim_loss(run, finding, fmin(unexplained, share_of(run, seconds))) : 0;

    if (!share)
        return;
    point_to(run, finding, PM_TRANSFER, share);
    pm_advice_say(
        finding, "Moving data takes much of the time", "data transfer",
        json_sprintf("An instant network would save %s of the run. %s moved, the longest in %s.",
                     pm_text_percent(share).text,
                     pm_text_bytes(pm_calls_sum(run->report, kinds, "bytes")).text,
                     pm_calls_top(run->report, kinds, "time_s").text),
        json_string(
            "Send less, overlap it with work through non-blocking calls, or use fewer ranks "
            "with more work each."));
}

void pm_rule_communication(struct pm_advice_run *run, struct pm_finding *finding)
{
    double whole = pm_advice_gap(run, run->global, "elapsed_s", "useful_s.max");

    /* This is the fallback, so stay silent if earlier rules have explained most of the loss. */
    if (left(run) < whole / 2 || !claim_loss(run, finding, 1))
        return;
    bool setup = pm_calls_sum(run->report, "setup", "time_s") >
                 pm_calls_sum(run->report, NULL, "time_s") / 2;

    pm_advice_say(
        finding, "Much of the time goes to communication", "communication",
        json_sprintf(
            "Even the busiest rank spent %s of the run in MPI; the most costly call is %s.",
            pm_text_percent(whole).text, pm_calls_top(run->report, NULL, "time_s").text),
        setup ? json_string("Create communicators and windows once, and keep them.")
        : json_object_get(run->report, "trace")
            ? json_string(
                  "Look at that call in the trace's timeline: popmeter report --format html.")
            : json_sprintf(
                  "Run again with %s, which tells waiting for a late rank from moving data.",
                  run->trace));
}
