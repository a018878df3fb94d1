#include "reporter/report/merge_tables.h"

#include <math.h>
#include <stdlib.h>

#include "reporter/report/fold.h"
#include "reporter/report/report.h"

/* Past this many different rows in a table, new ones are counted as dropped. */
enum { DISTINCT_ROWS_MAX = 8192 };

static const struct pm_fold_rule region_rules[] = {
    {"ranks", PM_FOLD_SUM, NULL},
    {"instances", PM_FOLD_SUM, NULL},
    {"elapsed_s", PM_FOLD_MAX, NULL},
    {"useful_s.mean", PM_FOLD_MEAN, NULL},
    {"useful_s.min", PM_FOLD_MIN, NULL},
    {"useful_s.max", PM_FOLD_MAX, "useful_s.max_rank"},
    {"useful_s.node_max", PM_FOLD_MAX, NULL},
    {"mpi_s", PM_FOLD_MEAN, NULL},
    {"openmp.threads", PM_FOLD_MAX, NULL},
    {"openmp.useful_s", PM_FOLD_MEAN, NULL},
    {"openmp.offered_s", PM_FOLD_MEAN, NULL},
    {"open", PM_FOLD_ANY, NULL},
    {"misused", PM_FOLD_ANY, NULL},
    {0}};

static const struct pm_fold_rule counter_rules[] = {
    {"ranks", PM_FOLD_SUM, NULL}, {"count", PM_FOLD_SUM, NULL}, {"time_s", PM_FOLD_SUM, NULL},
    {"max_s", PM_FOLD_MAX, NULL}, {"bytes", PM_FOLD_SUM, NULL}, {0}};

/* Gives a region every figure that a mean is taken of, so that no part is left out of one. */
static json_t *prepare_region(const json_t *row)
{
    struct pm_metric_inputs in = pm_report_inputs(row);
    json_t *region = json_deep_copy(row);

    pm_json_set(region, "useful_s.mean", pm_json_real(in.useful_mean));
    pm_json_set(region, "useful_s.max", pm_json_real(in.useful_max));
    if (isnan(in.thread_useful))
        pm_json_set(region, "openmp",
                    json_pack("{si so so}", "threads", 0, "useful_s", pm_json_real(in.useful_mean),
                              "offered_s", pm_json_real(in.useful_mean)));
    return region;
}

static void finish_region(json_t *region)
{
    if (pm_json_number(region, "openmp.threads") == 0)
        pm_json_set(region, "openmp", json_null());
    /* The ideal time needs the intervals of every rank, which no part has. */
    pm_json_set(region, "ideal_s", json_null());
    pm_report_set_efficiency(region);
}

static void finish_site(json_t *row)
{
    pm_json_set(row, "mean_s",
                pm_json_real(pm_json_number(row, "time_s") / pm_json_number(row, "count")));
}

static void finish_call(json_t *row)
{
    finish_site(row);
    pm_json_set(row, "wait_s", json_null());
    pm_json_set(row, "operation_s", json_null());
}

static int by_region(const void *a, const void *b)
{
    int global = pm_json_text_is(*(json_t *const *)b, "name", "Global") -
                 pm_json_text_is(*(json_t *const *)a, "name", "Global");

    return global ? global : pm_json_compare_down(a, b, "elapsed_s", "name");
}

static int by_call_time(const void *a, const void *b)
{
    return pm_json_compare_down(a, b, "time_s", "name");
}

static int by_site_time(const void *a, const void *b)
{
    return pm_json_compare_down(a, b, "time_s", "offset");
}

static int traffic_order(const json_t *bin)
{
    static const char *const order[] = {"point_to_point", "collective", "one_sided", NULL};
    int place = 0;

    while (order[place] && !pm_json_text_is(bin, "kind", order[place]))
        place++;
    return place;
}

static int by_kind_and_size(const void *a, const void *b)
{
    int kind = traffic_order(*(json_t *const *)a) - traffic_order(*(json_t *const *)b);

    return kind ? kind : pm_json_compare_down(b, a, "min_bytes", "kind");
}

static const struct table {
    const char *name;
    const char *identity[6]; /* the members that are alike in rows that merge */
    const struct pm_fold_rule *rules;
    json_t *(*prepare)(const json_t *row);
    void (*finish)(json_t *row);
    int (*compare)(const void *, const void *);
    size_t limit;
} kinds[] = {
    {"regions", {"name"}, region_rules, prepare_region, finish_region, by_region, 1025},
    {"calls", {"name"}, counter_rules, NULL, finish_call, by_call_time, 1024},
    {"sites",
     {"call", "module", "offset", "file", "line"},
     counter_rules,
     NULL,
     finish_site,
     by_site_time,
     1024},
    {"message_sizes", {"kind", "min_bytes"}, counter_rules, NULL, NULL, by_kind_and_size, 1024},
};
enum { KINDS = sizeof kinds / sizeof *kinds };

static char *identity_of(const json_t *row, const struct table *kind)
{
    json_t *values = json_array();
    char *text;

    for (const char *const *key = kind->identity; *key; key++) {
        json_t *value = json_object_get(row, *key);

        json_array_append(values, value ? value : json_null());
    }
    text = json_dumps(values, JSON_COMPACT);
    json_decref(values);
    return text;
}

static void count_dropped(json_t *object, const char *path, double rows)
{
    if (rows > 0)
        pm_json_set(object, path, pm_json_count(pm_json_number_or(object, path, 0) + rows));
}

void pm_table_merge_add(json_t *tables, const json_t *part)
{
    for (const struct table *kind = kinds; kind < kinds + KINDS; kind++) {
        const json_t *rows = json_object_get(part, kind->name), *row;
        size_t index;

        if (!json_object_get(tables, kind->name))
            json_object_set_new(tables, kind->name, json_object());
        json_t *table = json_object_get(tables, kind->name);
        json_array_foreach(rows, index, row)
        {
            json_t *prepared = kind->prepare ? kind->prepare(row) : NULL;
            char *key = identity_of(row, kind);

            if (key && (json_object_size(table) < DISTINCT_ROWS_MAX || json_object_get(table, key)))
                pm_fold_row(table, key, prepared ? prepared : row, kind->rules, "ranks");
            else
                count_dropped(tables, "dropped", 1);
            json_decref(prepared);
            free(key);
        }
    }
}

void pm_table_merge_finish(json_t *tables, json_t *report)
{
    for (const struct table *kind = kinds; kind < kinds + KINDS; kind++) {
        json_t *table = json_object_get(tables, kind->name);
        json_t *rows = pm_fold_rows(table, kind->compare, kind->limit);

        for (size_t i = 0; kind->finish && i < json_array_size(rows); i++)
            kind->finish(json_array_get(rows, i));
        count_dropped(tables, "dropped", json_object_size(table) - json_array_size(rows));
        pm_json_set(report, kind->name, rows);
    }
    count_dropped(report, "monitor.dropped.report_rows", pm_json_number(tables, "dropped"));
}
