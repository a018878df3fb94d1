#include "reporter/analysis/drop.h"

#include <string.h>

#include "reporter/analysis/median.h"
#include "reporter/analysis/words.h"
#include "reporter/base/json.h"

enum { SIDE_MIN = 3, NAMED_HOSTS = 4 };
/* How far the median must fall, and how many of the jobs must be on their side of the middle. */
static const double DROP_MIN = 0.1, AGREEING_MIN = 0.8;
static const double SIZE_CHANGE_MIN = 1.2;

static double median_of(const double *values, size_t count)
{
    double *copy = malloc(count * sizeof *copy + 1);
    double median = copy ? pm_median(memcpy(copy, values, count * sizeof *copy), count) : NAN;

    free(copy);
    return median;
}

static double share_above(const double *values, size_t count, double limit)
{
    size_t above = 0;

    for (size_t i = 0; i < count; i++)
        above += values[i] > limit;
    return (double)above / (double)count;
}

/* The split at which two levels, the second lower, fit best by least squares. */
static size_t best_split(const double *values, size_t count)
{
    double all = 0, earlier = 0, best = 0;
    size_t split = 0;

    for (size_t i = 0; i < count; i++)
        all += values[i];
    for (size_t i = 1; i < count; i++) {
        double before = (double)i, after = (double)(count - i);

        earlier += values[i - 1];
        double fit = (earlier / before - (all - earlier) / after) * sqrt(before * after);
        if (fit > best) {
            best = fit;
            split = i;
        }
    }
    return split;
}

struct pm_drop pm_drop_find(const double *efficiencies, size_t count)
{
    size_t first = best_split(efficiencies, count), later = count - first;
    struct pm_drop none = {0};

    if (first < SIDE_MIN || later < SIDE_MIN)
        return none;
    struct pm_drop drop = {first, median_of(efficiencies, first),
                           median_of(efficiencies + first, later)};
    double middle = (drop.before + drop.after) / 2;

    return drop.before - drop.after >= DROP_MIN &&
                   share_above(efficiencies, first, middle) >= AGREEING_MIN &&
                   share_above(efficiencies + first, later, middle) <= 1 - AGREEING_MIN + 1e-9 &&
                   median_of(efficiencies + count - SIDE_MIN, SIDE_MIN) < middle
               ? drop
               : none;
}

static double usual_number(const json_t *jobs, const char *key)
{
    double values[json_array_size(jobs) + 1];
    size_t count = 0;

    for (size_t i = 0; i < json_array_size(jobs); i++)
        if (pm_json_number(json_array_get(jobs, i), key) > 0)
            values[count++] = pm_json_number(json_array_get(jobs, i), key);
    pm_median(values, count);
    return count ? values[count / 2] : NAN;
}

/* The text that more than half of the jobs have, or NULL. */
static const char *usual_text(const json_t *jobs, const char *key)
{
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const char *text = pm_json_text(json_array_get(jobs, i), key);
        size_t same = 0;

        for (size_t j = 0; text && j < json_array_size(jobs); j++)
            same += pm_json_text_is(json_array_get(jobs, j), key, text);
        if (2 * same > json_array_size(jobs))
            return text;
    }
    return NULL;
}

static void add_change(json_t *changes, const char *kind, json_t *text)
{
    json_array_append_new(changes, json_pack("{ss so}", "kind", kind, "text", text));
}

static void compare_number(json_t *changes, const json_t *before, const json_t *after,
                           const char *key, const char *noun)
{
    double old = usual_number(before, key), new = usual_number(after, key);

    if (new >= SIZE_CHANGE_MIN * old || old >= SIZE_CHANGE_MIN *new)
        add_change(changes, "size",
                   json_sprintf("The size went from %s to %s.", pm_text_count(old).text,
                                pm_text_amount(new, noun).text));
}

static void compare_text(json_t *changes, const json_t *before, const json_t *after,
                         const char *key, const char *subject)
{
    const char *old = usual_text(before, key), *new = usual_text(after, key);

    if (old && new &&strcmp(old, new) != 0)
        add_change(changes, key, json_sprintf("The %s went from %s to %s.", subject, old, new));
}

/* In how many of the jobs each host is. */
static json_t *count_hosts(const json_t *jobs)
{
    json_t *counts = json_object(), *host;
    size_t index;

    for (size_t i = 0; i < json_array_size(jobs); i++) {
        json_array_foreach(json_object_get(json_array_get(jobs, i), "hosts"), index, host)
        {
            const char *name = json_string_value(host);

            json_object_set_new(
                counts, name, json_integer(json_integer_value(json_object_get(counts, name)) + 1));
        }
    }
    return counts;
}

/* Names the hosts that most jobs have had since, and hardly any before. */
static void compare_hosts(json_t *changes, const json_t *before, const json_t *after)
{
    json_t *old = count_hosts(before), *new = count_hosts(after), *count;
    struct pm_phrase names = {""};
    const char *host;
    int found = 0;

    json_object_foreach(new, host, count)
    {
        if (2 * (size_t)json_integer_value(count) > json_array_size(after) &&
            5 * (size_t)json_integer_value(json_object_get(old, host)) < json_array_size(before) &&
            ++found <= NAMED_HOSTS)
            names = pm_text_format("%s%s%s", names.text, found > 1 ? ", " : "",
                                   pm_words_name(host).text);
    }
    if (found > NAMED_HOSTS)
        names = pm_text_format("%s and %d more", names.text, found - NAMED_HOSTS);
    if (found && json_object_size(old))
        add_change(changes, "nodes", json_sprintf("Most jobs since have run on %s.", names.text));
    json_decref(old);
    json_decref(new);
}

json_t *pm_drop_changes(const json_t *before, const json_t *after)
{
    json_t *changes = json_array();

    compare_number(changes, before, after, "ranks", "rank");
    compare_number(changes, before, after, "nodes", "node");
    compare_text(changes, before, after, "mpi", "MPI library");
    compare_text(changes, before, after, "partition", "partition");
    compare_hosts(changes, before, after);
    return changes;
}
