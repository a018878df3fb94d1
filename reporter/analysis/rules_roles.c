/* Advice on load imbalance that comes from the role of one rank: it only hands out work, or it does
 * a part of the run alone. */
#include <math.h>

#include "reporter/analysis/advice.h"
#include "reporter/analysis/calls.h"
#include "reporter/analysis/words.h"
#include "reporter/report/outside.h"
#include "reporter/report/report.h"

enum { PHASE_BINS_MIN = 2, LISTED_PEERS = 8, CALLS_PER_PHASE = 8 };

/* A rank idles if it computes for less than this share of what another does. */
#define IDLE_SHARE 0.15
/* In a serial phase, the one rank computes for at least this share of the time. */
#define BUSY_SHARE 0.75
/* A rank whose stretch without MPI is this much longer than the phase began it with the others. */
#define STRETCH_TO_PHASE 1.25

static double work_of(const json_t *row)
{
    return pm_outside_work(row, pm_json_number(row, "useful_s"));
}

/* Whether the point-to-point messages go between `master` and the others, in both directions. */
static bool is_hub(const struct pm_advice_run *run, double master)
{
    json_t *links = pm_report_links(run->report), *link;
    double served = 0, asking = 0, with_master = 0, all = 0;
    size_t index;

    json_array_foreach(links, index, link)
    {
        bool from = pm_json_number(link, "from") == master,
             to = pm_json_number(link, "to") == master;

        served += from && !to;
        asking += to && !from;
        with_master += from || to ? pm_json_number_or(link, "messages", 0) : 0;
        all += pm_json_number_or(link, "messages", 0);
    }
    json_decref(links);
    /* Neighbors in a halo exchange send and receive in one go, or wait for both at once. */
    return served >= fmin(run->ranks - 1, LISTED_PEERS) && asking >= served &&
           with_master > all / 2 &&
           (run->ranks > 3 || !pm_calls_site(run->report, "MPI_Sendrecv")) &&
           (run->ranks > 3 || !pm_calls_site(run->report, "MPI_Waitall"));
}

/* Whether rank 0 can be handing out the work in some other way. */
static bool scatters(const struct pm_advice_run *run)
{
    return pm_calls_site(run->report, "MPI_Scatter") ||
           pm_calls_site(run->report, "MPI_Scatterv") ||
           pm_calls_site(run->report, "MPI_Fetch_and_op");
}

void pm_rule_idle_master(struct pm_advice_run *run, struct pm_finding *finding)
{
    const json_t *idlest = json_array_get(json_object_get(run->report, "fastest"), 0);
    const json_t *next = json_array_get(json_object_get(run->report, "fastest"), 1);
    double rank = pm_json_number(idlest, "rank"), own = work_of(idlest);
    double mean = pm_outside_work(run->global, pm_json_number(run->global, "useful_s.mean"));
    double others = (mean * run->ranks - own) / (run->ranks - 1);

    if (!(own < IDLE_SHARE * others && work_of(next) > others / 2) ||
        !(is_hub(run, rank) || (rank == 0 && scatters(run))) ||
        !pm_advice_claim_one(
            run, finding, PM_LOSS_IMBALANCE,
            (pm_json_number(run->global, "useful_s.max") - pm_json_number(idlest, "useful_s")) /
                run->ranks / run->elapsed))
        return;
    pm_advice_say(
        finding, "One rank only hands out work", "an idle master",
        json_sprintf("Rank %.0f worked %s and otherwise waited for the others, which worked "
                     "%s on average.",
                     rank, pm_text_seconds(own).text, pm_text_seconds(others).text),
        json_string("Let the master work too, or use more workers, so that its core "
                    "matters less."));
}

struct phases {
    int count;
    double bins, lost; /* of all of them; `lost` is in seconds of the average rank */
    size_t longest_start, longest_bins;
};

/* The load imbalance in a bin of the timeline if one rank computes there alone, else 0. */
static double loss_if_alone(const struct pm_advice_run *run, const json_t *bin, double width)
{
    double most = pm_json_number(bin, "useful_max_s"), mean = pm_json_number(bin, "useful_mean_s");
    double others = (mean * run->ranks - most) / (run->ranks - 1);
    double stalled = pm_json_number_or(bin, "stalled_mean_s", 0) * run->ranks;

    return most >= BUSY_SHARE * width && others <= IDLE_SHARE * most && stalled < most / 2
               ? most - mean
               : 0;
}

static struct phases serial_phases(const struct pm_advice_run *run, const json_t *bins,
                                   double width)
{
    struct phases phases = {0};

    for (size_t start = 0, end; start < json_array_size(bins); start = end + 1) {
        double lost = 0, more;

        for (end = start; (more = loss_if_alone(run, json_array_get(bins, end), width)) > 0; end++)
            lost += more;
        if (end - start < PHASE_BINS_MIN)
            continue;
        phases.count++;
        phases.bins += (double)(end - start);
        phases.lost += lost;
        if (end - start > phases.longest_bins) {
            phases.longest_start = start;
            phases.longest_bins = end - start;
        }
    }
    return phases;
}

void pm_rule_serial_phase(struct pm_advice_run *run, struct pm_finding *finding)
{
    const json_t *bins = pm_json_get(run->report, "timeline.bins");
    double width = pm_json_number(run->report, "timeline.bin_s"),
           all = (double)json_array_size(bins);
    struct phases phases = serial_phases(run, bins, width);
    double from = (double)phases.longest_start * width,
           length = (double)phases.longest_bins * width;
    double imbalance = run->losses.left[PM_LOSS_IMBALANCE];
    /* A phase begins and ends somewhere in a bin. */
    double share = phases.lost * (1 + phases.count / phases.bins) / run->elapsed;

    /* Without a parallel part, or as the tail of each step, it is a rank with too much work. */
    bool each_step =
        phases.count > 2 &&
        pm_calls_sum(run->report, "send receive collective one_sided", "count") / run->ranks <
            CALLS_PER_PHASE * phases.count;

    if (!phases.count || phases.bins > 0.95 * all || each_step ||
        !(pm_json_number(run->report, "resources.longest_stretch_s.max") <=
          STRETCH_TO_PHASE * length + width) ||
        !pm_advice_claim_one(
            run, finding, PM_LOSS_IMBALANCE,
            imbalance - share < PM_ADVICE_SHARE_MIN && share > imbalance / 2 ? imbalance : share))
        return;
    struct pm_phrase when = pm_text_format("from %s to %s of the run", pm_text_seconds(from).text,
                                           pm_text_seconds(from + length).text);
    const json_t *cause =
        json_array_get(pm_json_get(run->report, "profile.imbalance.functions"), 0);

    if (phases.count > 1)
        when = pm_text_format("for %s in %d phases, the longest %s",
                              pm_text_seconds(phases.bins * width).text, phases.count, when.text);
    pm_advice_say(
        finding, "One rank computes alone for a phase", "a serial phase",
        json_sprintf("Rank %.0f worked alone %s, while the others waited.",
                     pm_json_number_or(run->global, "useful_s.max_rank", 0), when.text),
        pm_json_text(cause, "name")
            ? json_sprintf("Make %s parallel, or move it to a job of its own with one core.",
                           pm_words_function(pm_json_text(cause, "name")).text)
            : json_sprintf("Make that part parallel, or move it to a job of its own with one core. "
                           "%s names its functions.",
                           run->profile));
}
