#include "reporter/analysis/calls.h"

#include <string.h>

#include "reporter/analysis/words.h"
#include "reporter/report/json.h"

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

struct pm_phrase pm_calls_top(const json_t *report, const char *kinds, const char *field)
{
    const json_t *calls = json_object_get(report, "calls"), *top = NULL;
    const json_t *sites = json_object_get(report, "sites");

    for (size_t i = 0; i < json_array_size(calls); i++)
        if (amount(json_array_get(calls, i), kinds, field) > amount(top, kinds, field))
            top = json_array_get(calls, i);
    const char *name = pm_json_text_or(top, "name", "MPI");

    /* Sites are sorted by time. */
    for (size_t i = 0; i < json_array_size(sites); i++)
        if (pm_json_text_is(json_array_get(sites, i), "call", name))
            return pm_words_site(json_array_get(sites, i));
    return pm_words_name(name);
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
