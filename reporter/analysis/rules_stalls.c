/* Advice on time outside MPI that is no computing: waiting for a core, file I/O and sleep. */
#include <math.h>

#include "reporter/analysis/advice.h"
#include "reporter/analysis/words.h"
#include "reporter/report/describe.h"
#include "reporter/report/outside.h"
#include "reporter/report/report.h"
#include "reporter/report/standing.h"

enum {
    SMALL_REQUEST_BYTES = 64 << 10,
    TEXT_CALLS_PER_SECOND = 1000, /* a stream of formatted text fills this many buffers, or more */
    TEXT_CALLS_TO_OTHERS = 10,
    CROWDING_TO_WORST = 3, /* the most loss that is blamed, over one rank's wait for its core */
};

/* A rank that has this many times the mean of a stall stands out. */
#define STANDS_OUT 1.5
/* Every machine takes a core away now and then. */
#define CROWDED_SHARE_MIN 0.05

static double stall_of(const json_t *region, const void *stall)
{
    return pm_stall_seconds(region, *(const enum pm_loss *)stall);
}

/* Who has a stall: a few ranks, or all alike. */
struct victims {
    bool few;
    struct pm_phrase name; /* "Rank 3 on n1", "Ranks 0,8" or "The average rank" */
    const json_t *holder;  /* of the figures to quote */
    double seconds;
};

static struct victims named_victims(const struct pm_advice_run *run, const json_t *worst,
                                    enum pm_loss stall)
{
    const json_t *rows = json_object_get(run->report, "per_rank");
    double most = pm_stall_seconds(worst, stall);
    json_t *ranges = json_array();
    bool one_host = pm_json_number(run->report, "nodes") > 1;

    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        json_int_t first = pm_json_number_or(row, "rank", 0);

        if (row != worst && !(pm_stall_seconds(row, stall) > most / STANDS_OUT))
            continue;
        pm_ranges_append(ranges, first, first + pm_json_number_or(row, "count", 1) - 1);
        one_host &= pm_json_text_is(row, "host", pm_json_text_or(worst, "host", ""));
    }
    if (!json_array_size(ranges))
        pm_ranges_append(ranges, pm_json_number_or(worst, "rank", 0),
                         pm_json_number_or(worst, "rank", 0));
    struct victims victims = {
        true,
        pm_text_format(
            "%s%s", pm_words_ranks(ranges).text,
            pm_words_optional(" on ", one_host ? pm_json_text(worst, "host") : NULL).text),
        worst, most};

    json_decref(ranges);
    return victims;
}

static struct victims victims_of(const struct pm_advice_run *run, enum pm_loss stall)
{
    const json_t *worst = pm_stall_worst(run->report, stall);
    double mean = pm_stall_seconds(run->global, stall);

    if (pm_stall_seconds(worst, stall) > STANDS_OUT * mean)
        return named_victims(run, worst, stall);
    return (struct victims){false, pm_text_format(run->ranks > 1 ? "The average rank" : "The rank"),
                            run->global, mean};
}

struct pm_claim pm_advice_crowding(const struct pm_advice_run *run)
{
    const json_t *in_mpi = pm_json_get(run->report, "resources.runnable_in_mpi_s");
    struct pm_claim claim = pm_losses_stall(&run->losses, PM_LOSS_CORE);
    double worst = pm_stall_seconds(pm_stall_worst(run->report, PM_LOSS_CORE), PM_LOSS_CORE) +
                   pm_json_number_or(in_mpi, "max", 0);
    double all = pm_stall_seconds(run->global, PM_LOSS_CORE) * run->ranks +
                 pm_json_number_or(in_mpi, "total", 0);

    if (!(worst >= CROWDED_SHARE_MIN * run->elapsed))
        return (struct pm_claim){0};
    /* Whenever one rank is off its core, all can be held up, and ranks lose theirs at different
     * times. Which rank then seems the busiest is chance. */
    double held_up = fmin(all, CROWDING_TO_WORST * worst) / run->elapsed - claim.of[PM_LOSS_CORE];

    claim.of[PM_LOSS_COMMUNICATION] = held_up - claim.of[PM_LOSS_IMBALANCE];
    claim.of[PM_LOSS_THREAD_WAIT] = worst / run->elapsed;
    return claim;
}

void pm_rule_shared_cpu(struct pm_advice_run *run, struct pm_finding *finding)
{
    const json_t *in_mpi = pm_json_get(run->report, "resources.runnable_in_mpi_s");

    if (!pm_advice_claim(run, finding, pm_advice_crowding(run)))
        return;
    struct victims who = victims_of(run, PM_LOSS_CORE);
    double seconds = who.seconds;

    if (!who.few)
        seconds += pm_json_number_or(in_mpi, "mean", 0);
    else if (pm_json_number(in_mpi, "max_rank") == pm_json_number(who.holder, "rank"))
        seconds += pm_json_number(in_mpi, "max");
    pm_advice_say(
        finding, "Something else takes the ranks' cores", "shared cores",
        json_sprintf("%s was ready to run, but had no core, for %s of %s.",
                     who.few && who.name.text[4] == 's'
                         ? pm_text_format("Each of r%s", who.name.text + 1).text
                         : who.name.text,
                     pm_text_seconds(seconds).text, pm_text_seconds(run->elapsed).text),
        json_string(pm_json_text(run->report, "job.id")
                        ? "Look for other processes of this job on those cores. If there are none, "
                          "tell the site, or try --exclusive."
                        : "Look with top for other programs on those cores, or for a CPU quota, "
                          "and run on cores that are free."));
}

/* "wrote 1.20 GiB at 80.0 MiB/s, 256 KiB a call". */
static struct pm_phrase traffic(const struct pm_advice_run *run, const json_t *holder,
                                double seconds)
{
    double bytes = pm_json_number(holder, "outside_mpi.file_bytes");
    double calls = pm_json_number(holder, "outside_mpi.file_calls");
    double read = pm_json_number(run->report, "resources.read_bytes.total");
    double written = pm_json_number(run->report, "resources.written_bytes.total");

    if (!(calls > 0))
        return pm_text_format("used mapped files");
    return pm_text_format("%s %s at %s/s, %s a call",
                          written > 10 * read   ? "wrote"
                          : read > 10 * written ? "read"
                                                : "moved",
                          pm_text_bytes(bytes).text, pm_text_bytes(bytes / seconds).text,
                          pm_text_bytes(round(bytes / calls)).text);
}

static json_t *file_evidence(const struct pm_advice_run *run, const struct victims *who)
{
    static const enum pm_loss stall = PM_LOSS_FILE_IO;

    return json_sprintf(
        "%s spent %s on files and %s%s.", who->name.text, pm_text_seconds(who->seconds).text,
        traffic(run, who->holder, who->seconds).text, pm_advice_region(run, stall_of, &stall).text);
}

/* Reading or writing text is mostly formatting, which counts as computing. Its sign is that the
 * busiest rank, and no other, makes many small calls for all of its excess. Returns that rank. */
static const json_t *text_streamer(const struct pm_advice_run *run)
{
    const json_t *busiest = json_array_get(json_object_get(run->report, "slowest"), 0);
    double calls = pm_json_number(busiest, "outside_mpi.file_calls");
    double others = (pm_json_number(run->global, "outside_mpi.file_calls") * run->ranks - calls) /
                    (run->ranks - 1);
    double excess =
        run->losses.left[PM_LOSS_IMBALANCE] * run->elapsed * run->ranks / (run->ranks - 1);

    return run->losses.left[PM_LOSS_IMBALANCE] >= PM_ADVICE_SHARE_MIN &&
                   calls >= TEXT_CALLS_PER_SECOND * excess && calls > TEXT_CALLS_TO_OTHERS * others
               ? busiest
               : NULL;
}

/* The waiting that ranks cause each other if each does its file I/O alone, or 0 if they waited too
 * little for that. */
static double turn_taking(const struct pm_advice_run *run)
{
    double waits = pm_stall_seconds(run->global, PM_LOSS_FILE_IO) * (run->ranks - 1) / run->elapsed;

    return run->losses.waiting >= 0.7 * waits ? fmin(waits, run->losses.waiting) : 0;
}

void pm_rule_serial_io(struct pm_advice_run *run, struct pm_finding *finding)
{
    struct victims who = victims_of(run, PM_LOSS_FILE_IO);
    struct pm_claim claim = pm_losses_stall(&run->losses, PM_LOSS_FILE_IO);
    const json_t *streamer = text_streamer(run);
    bool turns = !who.few && !streamer;

    if (streamer) {
        who = named_victims(run, streamer, PM_LOSS_FILE_IO);
        claim.of[PM_LOSS_IMBALANCE] = run->losses.left[PM_LOSS_IMBALANCE];
        who.seconds = fmax(who.seconds, claim.of[PM_LOSS_IMBALANCE] * run->elapsed * run->ranks /
                                            (run->ranks - 1));
    } else if (turns) {
        claim.of[PM_LOSS_COMMUNICATION] = turn_taking(run);
    }
    /* It is serial only if the others wait. */
    pm_losses_limit(&run->losses, &claim);
    if (!(claim.of[PM_LOSS_IMBALANCE] * !turns + claim.of[PM_LOSS_COMMUNICATION] >
          claim.of[PM_LOSS_FILE_IO] / 4) ||
        !pm_advice_claim(run, finding, claim))
        return;
    pm_advice_say(
        finding, turns ? "Ranks take turns at file I/O" : "The other ranks wait for file I/O",
        "serial file I/O", file_evidence(run, &who),
        json_string(streamer && pm_stall_seconds(streamer, PM_LOSS_FILE_IO) < who.seconds / 2
                        ? "Use a binary format, and let every rank move its own part, "
                          "with MPI-IO or parallel HDF5."
                        : "Let all ranks move their parts at once, with MPI-IO or "
                          "parallel HDF5, or read and write less often."));
}

void pm_rule_file_io(struct pm_advice_run *run, struct pm_finding *finding)
{
    if (run->losses.stalls_taken >> PM_LOSS_FILE_IO & 1 ||
        !pm_advice_claim(run, finding, pm_losses_stall(&run->losses, PM_LOSS_FILE_IO)))
        return;
    struct victims who = victims_of(run, PM_LOSS_FILE_IO);
    bool small = pm_json_number(who.holder, "outside_mpi.file_bytes") <
                 SMALL_REQUEST_BYTES * pm_json_number(who.holder, "outside_mpi.file_calls");

    pm_advice_say(
        finding, "Ranks spend their time on file I/O", "file I/O", file_evidence(run, &who),
        json_string(small ? "Gather the pieces into blocks of 1 MiB or more, and flush or "
                            "sync less often."
                          : "Read, write or sync less often, or use a faster file system, "
                            "such as the node's own disk."));
}

static json_t *how_to_wake(const struct pm_advice_run *run)
{
    const json_t *place = json_array_get(pm_json_get(run->report, "profile.blocked"), 0);

    if (pm_json_text(place, "function"))
        return json_sprintf("Look at why %s%s waits%s.",
                            pm_words_function(pm_json_text(place, "function")).text,
                            pm_words_optional(" at ", pm_describe_site(place).text).text,
                            pm_words_optional(" in ", pm_json_text(place, "call")).text);
    return json_sprintf(
        "Look for sleeps, locks, slow file opens, or waits for a server or a GPU; %s "
        "names the function.",
        run->profile);
}

void pm_rule_blocked(struct pm_advice_run *run, struct pm_finding *finding)
{
    static const enum pm_loss stall = PM_LOSS_SLEEP;

    if (!pm_advice_claim(run, finding, pm_losses_stall(&run->losses, stall)))
        return;
    struct victims who = victims_of(run, stall);
    bool told = !isnan(pm_json_number(run->global, "outside_mpi.blocked_s"));

    pm_advice_say(
        finding, told ? "Ranks sleep outside MPI" : "Ranks are off their cores outside MPI",
        told ? "sleep outside MPI" : "time off the core",
        json_sprintf("%s %s for %s of %s%s.", who.name.text,
                     told ? "slept" : "slept or waited for a core",
                     pm_text_seconds(who.seconds).text, pm_text_seconds(run->elapsed).text,
                     pm_advice_region(run, stall_of, &stall).text),
        how_to_wake(run));
}
