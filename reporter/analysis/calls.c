#include "reporter/analysis/calls.h"

#include <string.h>

#include "reporter/analysis/words.h"
#include "reporter/base/json.h"

enum { PLACES_MAX = 2 };

static double amount(const json_t *call, const char *kinds, const char *field)
{
    const char *kind = pm_json_text_or(call, "kind", "");

    return !kinds || (*kind && strstr(kinds, kind)) ? pm_json_number_or(call, field, 0) : 0;
}

double pm_calls_sum(const json_t *report, const char *kinds, const char *field)
{
    const json_t *calls = json_object_get(report, "calls");
    double sum = 0;

    for (size_t i = 0; i < json_array_size(calls); i++)
        sum += amount(json_array_get(calls, i), kinds, field);
    return sum;
}

const json_t *pm_calls_site(const json_t *report, const char *name)
{
    const json_t *sites = json_object_get(report, "sites");

    /* Sites are sorted by time. */
    for (size_t i = 0; i < json_array_size(sites); i++)
        if (pm_json_text_is(json_array_get(sites, i), "call", name))
            return json_array_get(sites, i);
    return NULL;
}

double pm_calls_named(const json_t *report, const char *names, const char *field)
{
    const json_t *calls = json_object_get(report, "calls");
    struct pm_phrase list = pm_text_format(" %s ", names);
    double sum = 0;

    for (size_t i = 0; i < json_array_size(calls); i++) {
        const json_t *call = json_array_get(calls, i);

        if (*names &&
            strstr(list.text, pm_text_format(" %s ", pm_json_text_or(call, "name", "")).text))
            sum += pm_json_number_or(call, field, 0);
    }
    return sum;
}

struct pm_phrase pm_calls_standing(const json_t *report, const char *name)
{
    const json_t *sites = json_object_get(report, "sites");
    struct pm_phrase places = {""};
    int count = 0;

    for (size_t i = 0; name && i < json_array_size(sites); i++) {
        const json_t *site = json_array_get(sites, i);

        if (!pm_json_text_is(site, "call", name) || !(pm_json_number(site, "standing") > 0))
            continue;
        if (++count > PLACES_MAX)
            return pm_text_format("%s and elsewhere", places.text);
        places = pm_text_format("%s%s%s", places.text, count > 1 ? " and" : "",
                                pm_words_place(site).text);
    }
    return places;
}

const json_t *pm_calls_most(const json_t *report, const char *kinds, const char *field)
{
    const json_t *calls = json_object_get(report, "calls"), *top = NULL;

    for (size_t i = 0; i < json_array_size(calls); i++)
        if (amount(json_array_get(calls, i), kinds, field) > amount(top, kinds, field))
            top = json_array_get(calls, i);
    return top;
}

struct pm_phrase pm_calls_top(const json_t *report, const char *kinds, const char *field)
{
    const char *name = pm_json_text_or(pm_calls_most(report, kinds, field), "name", "MPI");
    const json_t *site = pm_calls_site(report, name);

    return site ? pm_words_site(site) : pm_words_name(name);
}

bool pm_calls_work_between_polls(const json_t *report)
{
    double work = pm_json_number(report, "time.work_between_polls_s");

    return work > 2 * pm_json_number_or(report, "time.polling_s", 0) &&
           work > pm_calls_sum(report, "poll", "time_s") / 10;
}

double pm_calls_messages(const json_t *report, const char *kind, double bytes)
{
    const json_t *bins = json_object_get(report, "message_sizes");
    double count = 0;

    for (size_t i = 0; i < json_array_size(bins); i++) {
        const json_t *bin = json_array_get(bins, i);

        if (pm_json_text_is(bin, "kind", kind) && pm_json_number(bin, "max_bytes") <= bytes)
            count += pm_json_number_or(bin, "count", 0);
    }
    return count;
}
