#include "reporter/report/merge_ranks.h"

#include <math.h>

#include "reporter/report/fold.h"
#include "reporter/report/report.h"
#include "reporter/report/standing.h"

enum { RANK_ROWS = 1024, NODE_ROWS = 256, OUTLIERS = 8, TIME_BINS = 64 };

void pm_rank_merge_init(struct pm_rank_merge *merge)
{
    *merge = (struct pm_rank_merge){json_object(), json_object(), json_array(), json_array(),
                                    json_array(),  json_array(),  json_array()};
}

void pm_rank_merge_clear(struct pm_rank_merge *merge)
{
    json_t *all[] = {merge->ranks,   merge->standing, merge->useful,   merge->nodes,
                     merge->slowest, merge->fastest,  merge->timelines};

    for (size_t i = 0; i < sizeof all / sizeof(json_t *); i++)
        json_decref(all[i]);
}

static double element(const json_t *array, size_t index)
{
    return json_number_value(json_array_get(array, index));
}

static int by_rank(const void *a, const void *b)
{
    return pm_json_compare_down(b, a, "rank", "host");
}

static int by_first_rank(const void *a, const void *b)
{
    return pm_json_compare_down(b, a, "first_rank", "host");
}

static int by_most_useful(const void *a, const void *b)
{
    return pm_json_compare_down(a, b, "useful_s", "rank");
}

static int by_least_useful(const void *a, const void *b)
{
    return pm_json_compare_down(b, a, "useful_s", "rank");
}

static int by_first_element(const void *a, const void *b)
{
    double left = element(*(json_t *const *)a, 0), right = element(*(json_t *const *)b, 0);

    return (left > right) - (left < right);
}

static void add_rank_row(struct pm_rank_merge *merge, const json_t *row, double group_size)
{
    static const struct pm_fold_rule rules[] = {
        {"rank", PM_FOLD_MIN, NULL},         {"count", PM_FOLD_SUM, NULL},
        {"useful_s", PM_FOLD_MEAN, NULL},    {"useful_min_s", PM_FOLD_MIN, NULL},
        {"useful_max_s", PM_FOLD_MAX, NULL}, {"mpi_s", PM_FOLD_MEAN, NULL},
        {"io_s", PM_FOLD_MEAN, NULL},        {0}};
    double useful = pm_json_number(row, "useful_s"), count = pm_json_number_or(row, "count", 1);
    double place = fmin(floor(pm_json_number(row, "rank") / group_size), RANK_ROWS - 1);
    json_t *group = NULL;
    char key[32];

    if (group_size > 1) {
        group = json_pack("{sn so so}", "host", "useful_min_s", pm_json_real(useful),
                          "useful_max_s", pm_json_real(useful));
        pm_fold(group, row, rules, 1);
        pm_json_set(group, "count", pm_json_count(count));
    }
    snprintf(key, sizeof key, "%.0f", place);
    pm_fold_row(merge->ranks, key, group ? group : row, rules, "count");
    json_decref(group);
    if (!isnan(useful))
        json_array_append_new(merge->useful, json_pack("[ff]", useful, count));
}

static void extend_with_copies(json_t *array, const json_t *rows)
{
    for (size_t i = 0; i < json_array_size(rows); i++)
        json_array_append_new(array, json_deep_copy(json_array_get(rows, i)));
}

static void keep_outliers(json_t *kept, const json_t *rows,
                          int (*compare)(const void *, const void *))
{
    extend_with_copies(kept, rows);
    pm_json_sort(kept, compare);
    pm_json_truncate(kept, OUTLIERS);
}

static void add_timeline(struct pm_rank_merge *merge, const json_t *part)
{
    const json_t *bins = pm_json_get(part, "timeline.bins"), *bin;
    double width = pm_json_number(part, "timeline.bin_s");
    size_t index;

    if (!(width > 0))
        return;
    json_t *figures = json_pack("[ff]", pm_report_covered(part), width);
    json_array_foreach(bins, index, bin)
    {
        json_array_append_new(figures, json_real(pm_json_number_or(bin, "useful_mean_s", 0)));
        json_array_append_new(figures, json_real(pm_json_number_or(bin, "useful_max_s", 0)));
    }
    json_array_append_new(merge->timelines, figures);
}

void pm_rank_merge_add(struct pm_rank_merge *merge, const json_t *part)
{
    const json_t *rows = json_object_get(part, "per_rank");

    for (size_t i = 0; i < json_array_size(rows); i++)
        add_rank_row(merge, json_array_get(rows, i),
                     ceil(pm_json_number(part, "ranks") / RANK_ROWS));
    pm_standing_add(merge->standing, part);
    extend_with_copies(merge->nodes, json_object_get(part, "per_node"));
    keep_outliers(merge->slowest, json_object_get(part, "slowest"), by_most_useful);
    keep_outliers(merge->fastest, json_object_get(part, "fastest"), by_least_useful);
    add_timeline(merge, part);
}

static json_t *quantiles(json_t *useful, const json_t *global)
{
    static const int percents[] = {0, 5, 25, 50, 75, 95, 100};
    size_t size = json_array_size(useful), next = 0;
    json_t *result = size ? json_object() : json_null();
    double total = 0, passed = 0;

    pm_json_sort(useful, by_first_element);
    for (size_t i = 0; i < size; i++)
        total += element(json_array_get(useful, i), 1);
    for (size_t i = 0; size && i < sizeof percents / sizeof *percents; i++) {
        char key[16];

        while (next < size && passed <= round((total - 1) * percents[i] / 100))
            passed += element(json_array_get(useful, next++), 1);
        double value = element(json_array_get(useful, next - 1), 0);

        /* The mean of a group hides the extremes. */
        if (percents[i] % 100 == 0)
            value = pm_json_number_or(global, percents[i] ? "useful_s.max" : "useful_s.min", value);
        snprintf(key, sizeof key, "p%d", percents[i]);
        json_object_set_new(result, key, json_real(value));
    }
    return result;
}

static json_t *node_rows(json_t *nodes)
{
    static const struct pm_fold_rule rules[] = {{"count", PM_FOLD_SUM, NULL},
                                                {"ranks", PM_FOLD_SUM, NULL},
                                                {"useful_s", PM_FOLD_MEAN, NULL},
                                                {"mpi_s", PM_FOLD_MEAN, NULL},
                                                {0}};
    size_t size = json_array_size(nodes), group_size = (size + NODE_ROWS - 1) / NODE_ROWS;
    json_t *groups = json_object(), *rows;

    pm_json_sort(nodes, by_first_rank);
    for (size_t i = 0; i < size; i++) {
        json_t *node = json_array_get(nodes, i);
        char key[32];

        if (group_size > 1) {
            pm_json_set(node, "cpus", json_null());
            pm_json_set(node, "allowed_cpus", json_null());
        }
        snprintf(key, sizeof key, "%zu", i / group_size);
        pm_fold_row(groups, key, node, rules, "ranks");
    }
    rows = pm_fold_rows(groups, by_first_rank, NODE_ROWS);
    json_decref(groups);
    return rows;
}

/* The sum of one figure of a part's bins from `start` to `end`, spread evenly within each bin. */
static double between(const json_t *timeline, int figure, double start, double end)
{
    size_t bins = json_array_size(timeline) / 2 - 1;
    double from = fmin(start / element(timeline, 1), bins);
    double to = fmin(end / element(timeline, 1), bins), sum = 0;

    for (size_t i = from; (double)i < to; i++)
        sum += element(timeline, 2 + 2 * i + figure) * (fmin(i + 1, to) - fmax(i, from));
    return sum;
}

static json_t *timeline(const json_t *timelines, double elapsed, double ranks)
{
    double width = elapsed / TIME_BINS;

    if (!json_array_size(timelines) || !(width > 0))
        return json_null();

    json_t *bins = json_array();
    for (int bin = 0; bin < TIME_BINS; bin++) {
        struct pm_metric_inputs in = {width, 0, 0, NAN, NAN, NAN, NAN};
        double metrics[PM_METRICS];

        for (size_t i = 0; i < json_array_size(timelines); i++) {
            const json_t *part = json_array_get(timelines, i);
            double start = bin * width, end = start + width;

            in.useful_mean += between(part, 0, start, end) * element(part, 0) / ranks;
            in.useful_max = fmax(in.useful_max, between(part, 1, start, end));
        }
        pm_metrics_compute(&in, metrics);
        json_array_append_new(
            bins, json_pack("{sf sf so so so}", "useful_mean_s", in.useful_mean, "useful_max_s",
                            in.useful_max, "parallel", pm_json_real(metrics[PM_PARALLEL]),
                            "load_balance", pm_json_real(metrics[PM_LOAD_BALANCE]), "communication",
                            pm_json_real(metrics[PM_COMMUNICATION])));
    }
    return json_pack("{sf so}", "bin_s", width, "bins", bins);
}

void pm_rank_merge_finish(struct pm_rank_merge *merge, json_t *report)
{
    const json_t *global = pm_report_global(report);

    pm_json_set(report, "per_rank", pm_fold_rows(merge->ranks, by_rank, RANK_ROWS));
    json_object_del(report, "standing");
    if (pm_json_number(report, "ranks") > RANK_ROWS)
        pm_json_set(report, "standing", pm_standing_rows(merge->standing));
    pm_json_set(report, "useful_quantiles_s", quantiles(merge->useful, global));
    pm_json_set(report, "slowest", json_incref(merge->slowest));
    pm_json_set(report, "fastest", json_incref(merge->fastest));
    pm_json_set(report, "per_node", node_rows(merge->nodes));
    pm_json_set(
        report, "timeline",
        timeline(merge->timelines, pm_json_number(global, "elapsed_s"), pm_report_covered(report)));
}
