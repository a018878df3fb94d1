#include "reporter/report/standing.h"

#include "reporter/base/json.h"
#include "reporter/report/fold.h"

enum { GROUPS_MAX = 1024, RANGES_MAX = 512 };

static json_int_t end_of(const json_t *range, int which)
{
    return json_number_value(json_array_get(range, which));
}

void pm_ranges_append(json_t *ranges, json_int_t first, json_int_t last)
{
    json_t *previous = json_array_get(ranges, json_array_size(ranges) - 1);

    if (!previous || first < end_of(previous, 0) || first > end_of(previous, 1) + 1)
        json_array_append_new(ranges, json_pack("[II]", first, last));
    else if (last > end_of(previous, 1))
        json_array_set_new(previous, 1, json_integer(last));
}

static int by_first(const void *a, const void *b)
{
    json_int_t left = end_of(*(json_t *const *)a, 0), right = end_of(*(json_t *const *)b, 0);

    return (left > right) - (left < right);
}

void pm_ranges_tidy(json_t *ranges)
{
    json_t *sorted = json_copy(ranges), *range;
    size_t index;

    pm_json_sort(sorted, by_first);
    json_array_clear(ranges);
    json_array_foreach(sorted, index, range)
        pm_ranges_append(ranges, end_of(range, 0), end_of(range, 1));
    json_decref(sorted);
}

struct pm_phrase pm_ranges_text(const json_t *ranges, int width)
{
    struct pm_phrase list = {""};
    size_t size = json_array_size(ranges);
    int used = 0;

    for (size_t i = 0; i < size; i++) {
        long long first = end_of(json_array_get(ranges, i), 0);
        long long last = end_of(json_array_get(ranges, i), 1);
        char item[48];
        int length = snprintf(item, sizeof item, first == last ? "%s%lld" : "%s%lld-%lld",
                              i ? "," : "", first, last);
        bool fits = !i || used + length + (i + 1 < size ? 4 : 0) <= width;

        used += snprintf(list.text + used, sizeof list.text - used, "%s", fits ? item : ",...");
        if (!fits)
            break;
    }
    return list;
}

/* `row` has the members of a row of "standing". */
static void add_group(json_t *groups, const json_t *row)
{
    static const struct pm_fold_rule rules[] = {{"count", PM_FOLD_SUM, NULL},
                                                {"shortest_s", PM_FOLD_MIN, NULL},
                                                {"longest_s", PM_FOLD_MAX, NULL},
                                                {0}};
    const char *state = pm_json_text(row, "state"), *call = pm_json_text(row, "call");
    const json_t *added = json_object_get(row, "ranges");
    char key[512];

    if (!state)
        return;
    snprintf(key, sizeof key, "%s %s", state, call ? call : "");
    if (!json_object_get(groups, key))
        json_object_set_new_nocheck(groups, key,
                                    json_pack("{ss ss? s[] sn sn}", "state", state, "call", call,
                                              "ranges", "shortest_s", "longest_s"));

    json_t *group = json_object_get(groups, key), *ranges = json_object_get(group, "ranges");
    pm_fold(group, row, rules);
    for (size_t i = 0; i < json_array_size(added); i++)
        pm_ranges_append(ranges, end_of(json_array_get(added, i), 0),
                         end_of(json_array_get(added, i), 1));
    if (json_array_size(ranges) > (size_t)16 * RANGES_MAX) {
        pm_ranges_tidy(ranges);
        pm_json_truncate(ranges, (size_t)8 * RANGES_MAX);
    }
}

void pm_standing_add(json_t *groups, const json_t *report)
{
    const json_t *ready = json_object_get(report, "standing");
    const json_t *ranks = json_is_array(ready) ? NULL : json_object_get(report, "per_rank"), *row;
    size_t index;

    json_array_foreach(ready, index, row) add_group(groups, row);
    json_array_foreach(ranks, index, row)
    {
        json_t *rank = json_object_get(row, "rank"), *seconds = json_object_get(row, "call_s");
        json_t *single =
            json_pack("{sO? sO? si s[[OO]] sO? sO?}", "state", json_object_get(row, "state"),
                      "call", json_object_get(row, "call"), "count", 1, "ranges", rank, rank,
                      "shortest_s", seconds, "longest_s", seconds);

        if (!(pm_json_number(row, "count") > 1))
            add_group(groups, single);
        json_decref(single);
    }
}

static int by_size(const void *a, const void *b)
{
    return pm_json_compare_down(a, b, "count", "ranks");
}

json_t *pm_standing_rows(json_t *groups)
{
    json_t *rows = json_array(), *group;
    const char *key;

    json_object_foreach(groups, key, group)
    {
        json_t *ranges = json_object_get(group, "ranges");

        pm_ranges_tidy(ranges);
        pm_json_truncate(ranges, RANGES_MAX);
        pm_json_set(group, "ranks", json_string(pm_ranges_text(ranges, 200).text));
        json_array_append(rows, group);
    }
    pm_json_sort(rows, by_size);
    pm_json_truncate(rows, GROUPS_MAX);
    return rows;
}

json_t *pm_standing_of(const json_t *report)
{
    json_t *groups = json_object(), *rows;

    pm_standing_add(groups, report);
    rows = pm_standing_rows(groups);
    json_decref(groups);
    return rows;
}

void pm_standing_attach(json_t *report, json_t *ranks)
{
    json_t *single = json_pack("{sO}", "per_rank", ranks), *ranges = json_array();

    for (size_t i = 0; i < json_array_size(ranks); i++) {
        json_int_t rank = pm_json_number_or(json_array_get(ranks, i), "rank", 0);

        pm_ranges_append(ranges, rank, rank);
    }
    pm_json_set(report, "standing", pm_standing_of(single));
    pm_json_set(report, "coverage.ranges", ranges);
    json_decref(single);
}
