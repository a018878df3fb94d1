#include "reporter/analysis/words.h"

#include <math.h>
#include <string.h>

#include "reporter/analysis/advice.h"
#include "reporter/analysis/hours.h"
#include "reporter/analysis/rating.h"
#include "reporter/report/describe.h"
#include "reporter/report/standing.h"

enum { NAME_BYTES = 32, FUNCTION_BYTES = 60, RANKS_WIDTH = 20 };

/* Shares of the run from which a doubt is mentioned. */
#define UNCLEAR_POLLS_MIN 0.02
#define UNCLEAR_THREADS_MIN 0.05
#define UNCLASSIFIED_MIN 0.05

static struct pm_phrase shortened(const char *name, int bytes)
{
    /* Outer scopes go first, since the end of a qualified name says the most. */
    while (strlen(name) > (size_t)bytes && pm_text_scope_length(name))
        name += pm_text_scope_length(name);
    int length = strnlen(name, bytes + 1);

    if (length > bytes)
        for (length = bytes - 3; length && (name[length] & 0xc0) == 0x80;)
            length--;
    return pm_text_format("%.*s%s", length, name, name[length] ? "..." : "");
}

struct pm_phrase pm_words_name(const char *name)
{
    return shortened(name, NAME_BYTES);
}

struct pm_phrase pm_words_function(const char *name)
{
    return shortened(name, FUNCTION_BYTES);
}

struct pm_phrase pm_words_ranks(const json_t *ranges)
{
    struct pm_phrase list = pm_ranges_text(ranges, RANKS_WIDTH);

    return pm_text_format("Rank%s %s", strpbrk(list.text, ",-") ? "s" : "", list.text);
}

struct pm_phrase pm_words_optional(const char *before, const char *name)
{
    return name && *name ? pm_text_format("%s%s", before, pm_words_name(name).text)
                         : (struct pm_phrase){""};
}

struct pm_phrase pm_words_place(const json_t *site)
{
    const char *function = pm_json_text(site, "function");
    struct pm_phrase place = pm_describe_site(site);

    return pm_json_text(site, "file") || !function
               ? pm_text_format("%s%s", *place.text ? " at " : "",
                                shortened(place.text, FUNCTION_BYTES).text)
               : pm_text_format(" in %s", pm_words_function(function).text);
}

struct pm_phrase pm_words_site(const json_t *site)
{
    return pm_text_format("%s%s", pm_words_name(pm_json_text_or(site, "call", "MPI")).text,
                          pm_words_place(site).text);
}

struct pm_phrase pm_words_split(const json_t *report)
{
    static const char *const certainties[] = {
        [PM_SPLIT_BOUND] = "Ranks may also have waited for each other elsewhere, so each is known "
                           "only as a range. A run with --trace gives "
                           "exact figures.",
        [PM_SPLIT_ESTIMATE] = "Both are estimates.",
        [PM_SPLIT_EXACT] = "Both are exact."};
    double all = pm_json_number(report, "split.collectives");
    double sampled = pm_json_number(report, "split.sampled");
    const char *certainty = certainties[pm_report_split(report)];
    struct pm_phrase source = {"a replay of the trace on an instant network"};

    if (isnan(pm_report_efficiency(pm_report_global(report), PM_SERIALIZATION)))
        return (struct pm_phrase){
            "Serialization and transfer are not measured: that takes a finished run with enough "
            "collectives over all ranks, or a run with --trace."};
    if (!certainty)
        return (struct pm_phrase){""};
    if (!pm_json_text_is(report, "split.method", "replay"))
        source = pm_text_format(
            "%s%s%s over all ranks", sampled < all ? pm_text_count(sampled).text : "",
            sampled < all ? " of " : "", pm_text_amount(all, "collective").text);
    return pm_text_format("Serialization and transfer come from %s. %s", source.text, certainty);
}

/* The parallel efficiency if this much more of the ranks' time had been useful. */
static struct pm_word efficiency_with(const json_t *report, double share)
{
    const json_t *global = pm_report_global(report);
    double threads = fmin(1, pm_report_efficiency(global, PM_OPENMP_PARALLEL));

    return pm_text_efficiency(
        fmin(1, fmax(0, pm_report_efficiency(global, PM_PARALLEL) + share * threads)));
}

struct pm_phrase pm_words_unclear_polls(const json_t *report)
{
    double share =
        pm_json_number(report, "time.polling_unclear_s") / pm_report_rank_seconds(report);

    if (!(share >= UNCLEAR_POLLS_MIN))
        return (struct pm_phrase){""};
    return pm_text_format(
        "Between polls, waiting and work cannot be told apart for %s of the time, "
        "so the parallel efficiency is from %s to %s.",
        pm_text_percent(fmin(1, share)).text, efficiency_with(report, 0).text,
        efficiency_with(report, share).text);
}

struct pm_phrase pm_words_unclear_threads(const json_t *report)
{
    double share =
        pm_json_number(report, "time.other_threads_mpi_s") / pm_report_rank_seconds(report);

    if (!(share >= UNCLEAR_THREADS_MIN))
        return (struct pm_phrase){""};
    return pm_text_format(
        "Several threads call MPI, so waiting is ambiguous: the parallel efficiency "
        "is %s by the thread that does the work, and as low as %s by all.",
        efficiency_with(report, 0).text, efficiency_with(report, -share).text);
}

struct pm_phrase pm_words_unclassified(const json_t *report)
{
    double share = pm_json_number(report, "time.unclassified_s") / pm_report_rank_seconds(report);

    if (!(share >= UNCLASSIFIED_MIN))
        return (struct pm_phrase){""};
    return pm_text_format(
        "Whether ranks computed or slept after their last MPI call, %s of the time, "
        "is not measured. It counts as useful work.",
        pm_text_percent(fmin(1, share)).text);
}

struct pm_phrase pm_words_no_advice(const json_t *report)
{
    const char *band = pm_report_band(report, pm_report_work_share(report));

    if (!band || strcmp(band, "good") == 0 || json_array_size(json_object_get(report, "advice")) ||
        !(pm_json_number(pm_report_global(report), "elapsed_s") < PM_ADVICE_SECONDS_MIN))
        return (struct pm_phrase){""};
    return pm_text_format("No advice: a run of under %g s is mostly start-up and noise.",
                          PM_ADVICE_SECONDS_MIN);
}

struct pm_phrase pm_words_counters(const json_t *report)
{
    const json_t *counters = pm_json_get(report, "resources.counters");
    const char *reason = pm_json_text(counters, "reason");

    if (!pm_json_text(counters, "scope"))
        return pm_text_format("Cycles, instructions and cache misses: not measured%s%s.",
                              reason ? ", since " : "", reason ? reason : "");
    return pm_text_format("The counters cover %s.%s",
                          pm_json_text_is(counters, "scope", "whole_run")
                              ? "the whole run, time in MPI included"
                              : "useful time only",
                          pm_json_text_is(counters, "events", "software")
                              ? " They are software events that stand in for the hardware's."
                              : "");
}
