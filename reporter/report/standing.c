#include "reporter/report/standing.h"

#include <math.h>
#include <string.h>

#include "reporter/report/json.h"

enum { GROUPS_MAX = 1024 };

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

void pm_standing_add(json_t *groups, const json_t *per_rank)
{
    const json_t *row;
    size_t index;

    json_array_foreach(per_rank, index, row)
    {
        const char *state = pm_json_text(row, "state"), *call = pm_json_text(row, "call");
        double seconds = pm_json_number(row, "call_s");
        json_int_t rank = pm_json_number_or(row, "rank", 0);
        char key[512];

        if (!state || pm_json_number(row, "count") > 1)
            continue;
        snprintf(key, sizeof key, "%s %s", state, call ? call : "");
        json_t *group = json_object_get(groups, key);
        if (!group) {
            group = json_pack("{ss ss? s[]}", "state", state, "call", call, "ranges");
            if (json_object_set_new_nocheck(groups, key, group) < 0)
                continue;
        }
        pm_ranges_append(json_object_get(group, "ranges"), rank, rank);
        pm_json_set(group, "count", pm_json_count(pm_json_number_or(group, "count", 0) + 1));
        pm_json_set(group, "shortest_s",
                    pm_json_real(fmin(pm_json_number(group, "shortest_s"), seconds)));
        pm_json_set(group, "longest_s",
                    pm_json_real(fmax(pm_json_number(group, "longest_s"), seconds)));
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
        json_t *row = json_copy(group), *ranges = json_object_get(group, "ranges");

        pm_ranges_tidy(ranges);
        json_object_set_new(row, "ranks", json_string(pm_ranges_text(ranges, 200).text));
        json_object_del(row, "ranges");
        json_array_append_new(rows, row);
    }
    pm_json_sort(rows, by_size);
    pm_json_truncate(rows, GROUPS_MAX);
    return rows;
}

json_t *pm_standing_of(const json_t *report)
{
    json_t *rows = json_object_get(report, "standing"), *groups;

    if (json_is_array(rows))
        return json_incref(rows);
    groups = json_object();
    pm_standing_add(groups, json_object_get(report, "per_rank"));
    rows = pm_standing_rows(groups);
    json_decref(groups);
    return rows;
}

struct pm_phrase pm_standing_phrase(const json_t *row, int width)
{
    const char *call = pm_json_text(row, "call"), *ranks = pm_json_text_or(row, "ranks", "");
    double count = pm_json_number(row, "count"), shortest = pm_json_number(row, "shortest_s"),
           longest = pm_json_number(row, "longest_s");
    bool finished = pm_json_text_is(row, "state", "finished");
    char place[256], duration[96] = "", text[2048];

    snprintf(place, sizeof place, "%s%s", call && !finished ? "in " : "",
             finished ? "reached MPI_Finalize"
             : call   ? pm_text_fit(call, 40).text
                      : "outside MPI");
    if (!finished && shortest < 0.9 * longest)
        snprintf(duration, sizeof duration, " for %s to %s", pm_text_seconds(shortest).text,
                 pm_text_seconds(longest).text);
    else if (!finished && !isnan(longest))
        snprintf(duration, sizeof duration, " for %s", pm_text_seconds(longest).text);

    int room = width - pm_text_width(place) - pm_text_width(duration);
    if (room < 10) {
        room += pm_text_width(duration);
        *duration = '\0';
    }
    if (count == 1 || (pm_text_width(ranks) + 7 <= room && !strstr(ranks, "...")))
        snprintf(text, sizeof text, "%s %s %s%s", count == 1 ? "rank" : "ranks",
                 pm_text_fit(ranks, PM_TEXT_COLUMNS * 4).text, place, duration);
    else if (room >= 24)
        snprintf(text, sizeof text, "%s ranks (%s) %s%s", pm_text_count(count).text,
                 pm_text_fit(ranks, room - 17).text, place, duration);
    else
        snprintf(text, sizeof text, "%s %s%s", pm_text_amount(count, "rank").text, place, duration);
    return pm_text_fit(text, width);
}
