#include "reporter/report/merge_profile.h"

#include <math.h>
#include <stdlib.h>

#include "reporter/report/fold.h"
#include "reporter/report/profile_limits.h"
#include "reporter/report/report.h"

enum {
    FUNCTIONS_MAX = 2 * PM_FUNCTIONS_MAX,
    TREE_ROWS_MAX = 2 * PM_TREE_ROWS_MAX,
    RANKS_MAX = 512
};

static const char *const neighbor_keys[] = {"callers", "callees"};

/* For each row of a part's table, its number in the merged table, or -1. */
struct numbering {
    int *numbers;
    size_t count;
};

static double element(const json_t *array, size_t index)
{
    return json_number_value(json_array_get(array, index));
}

static int number_of(struct numbering numbering, double row)
{
    return row >= 0 && row < (double)numbering.count ? numbering.numbers[(size_t)row] : -1;
}

static size_t rows_in(const json_t *profile, const char *table)
{
    return json_array_size(json_object_get(profile, table));
}

/* `neighbors` is an object with a row for each function. */
static void add_neighbor(json_t *neighbors, int function, double seconds)
{
    static const struct pm_fold_rule rules[] = {{"time_s", PM_FOLD_SUM, NULL}, {0}};
    json_t *row = json_pack("{si sf}", "function", function, "time_s", seconds);
    char key[16];

    snprintf(key, sizeof key, "%d", function);
    pm_fold_row(neighbors, key, row, rules);
    json_decref(row);
}

static void add_functions(struct pm_profile_merge *merge, const json_t *profile, int *numbers)
{
    static const char *const identity[] = {"name", "module", "file", "kind", NULL};
    static const struct pm_fold_rule rules[] = {
        {"self_s", PM_FOLD_SUM, NULL},    {"total_s", PM_FOLD_SUM, NULL},
        {"self.min", PM_FOLD_MIN, NULL},  {"self.max", PM_FOLD_MAX, "self.max_rank"},
        {"total.min", PM_FOLD_MIN, NULL}, {"total.max", PM_FOLD_MAX, "total.max_rank"},
        {"parts", PM_FOLD_SUM, NULL},     {0}};
    const json_t *functions = json_object_get(profile, "functions");
    struct numbering numbering = {numbers, json_array_size(functions)};
    json_t *sums[FUNCTIONS_MAX];

    for (size_t i = 0; i < numbering.count; i++) {
        json_t *row = json_copy(json_array_get(functions, i));
        char *key = pm_fold_key(row, identity);

        pm_json_set(row, "number", json_integer((json_int_t)json_object_size(merge->functions)));
        pm_json_set(row, "parts", json_integer(1));
        pm_json_set(row, "callers", json_object());
        pm_json_set(row, "callees", json_object());
        if (key)
            pm_fold_row(merge->functions, key, row, rules);
        sums[i] = json_object_get(merge->functions, key);
        numbers[i] = (int)pm_json_number_or(sums[i], "number", -1);
        json_decref(row);
        free(key);
    }
    for (size_t i = 0; i < 2 * numbering.count; i++) {
        const char *side = neighbor_keys[i % 2];
        const json_t *pairs = json_object_get(json_array_get(functions, i / 2), side);

        for (size_t at = 0; at < json_array_size(pairs) && at < PM_NEIGHBORS_MAX; at++) {
            const json_t *pair = json_array_get(pairs, at);
            int function = number_of(numbering, element(pair, 0));
            if (function >= 0)
                add_neighbor(json_object_get(sums[i / 2], side), function, element(pair, 1));
        }
    }
}

static void add_tree(struct pm_profile_merge *merge, const json_t *tree, struct numbering functions)
{
    int numbers[TREE_ROWS_MAX];

    for (size_t i = 0; i < json_array_size(tree); i++) {
        const json_t *row = json_array_get(tree, i);
        int parent = number_of((struct numbering){numbers, i}, element(row, 0));
        int function = number_of(functions, element(row, 1));
        char key[32];

        numbers[i] = -1;
        if (function < 0)
            continue;
        snprintf(key, sizeof key, "%d %d", parent, function);
        if (!json_object_get(merge->tree_rows, key)) {
            pm_json_set(merge->tree_rows, key, pm_json_count(json_array_size(merge->tree)));
            json_array_append_new(merge->tree, json_pack("[iii]", parent, function, 0));
        }
        numbers[i] = (int)pm_json_number_or(merge->tree_rows, key, -1);
        json_t *sum = json_array_get(merge->tree, numbers[i]);
        json_array_set_new(sum, 2, pm_json_count(element(sum, 2) + element(row, 2)));
    }
}

static void add_ranks(struct pm_profile_merge *merge, const json_t *ranks,
                      struct numbering functions)
{
    for (size_t i = 0; i < json_array_size(ranks); i++) {
        const json_t *row = json_array_get(ranks, i), *self = json_object_get(row, "self");
        json_t *samples = json_array(), *other = json_deep_copy(json_object_get(row, "other"));

        for (size_t at = 0; at < json_array_size(self) && at < functions.count; at++) {
            double total = element(json_object_get(row, "total"), at);
            if (functions.numbers[at] >= 0 && (total > 0 || element(self, at) > 0))
                json_array_append_new(
                    samples, json_pack("[iff]", functions.numbers[at], element(self, at), total));
        }
        json_array_append_new(merge->ranks,
                              json_pack("{sO so* so}", "rank", json_object_get(row, "rank"),
                                        "other", other, "samples", samples));
    }
}

/* For "lines" and "blocked". */
static void add_lines(json_t *table, const json_t *lines)
{
    static const char *const identity[] = {"function", "file", "line", "call", NULL};
    static const struct pm_fold_rule rules[] = {
        {"self_s", PM_FOLD_SUM, NULL}, {"time_s", PM_FOLD_SUM, NULL}, {0}};

    for (size_t i = 0; i < json_array_size(lines) && i < PM_LINES_MAX; i++) {
        char *key = pm_fold_key(json_array_get(lines, i), identity);
        if (key)
            pm_fold_row(table, key, json_array_get(lines, i), rules);
        free(key);
    }
}

static bool fits(const struct pm_profile_merge *merge, const json_t *profile)
{
    return (!merge->parts ||
            pm_json_number(profile, "sample_s") == pm_json_number(merge->sum, "sample_s")) &&
           merge->parts < RANKS_MAX &&
           json_object_size(merge->functions) + rows_in(profile, "functions") <= FUNCTIONS_MAX &&
           json_array_size(merge->tree) + rows_in(profile, "tree") <= TREE_ROWS_MAX &&
           json_array_size(merge->ranks) + rows_in(profile, "per_rank") <= RANKS_MAX;
}

void pm_profile_merge_add(struct pm_profile_merge *merge, const json_t *part)
{
    static const struct pm_fold_rule rules[] = {{"ranks", PM_FOLD_SUM, NULL},
                                                {"threads", PM_FOLD_SUM, NULL},
                                                {"samples", PM_FOLD_SUM, NULL},
                                                {"lost_samples", PM_FOLD_SUM, NULL},
                                                {"useful_s", PM_FOLD_SUM, NULL},
                                                {"truncated_samples", PM_FOLD_SUM, NULL},
                                                {"mpi_s", PM_FOLD_SUM, NULL},
                                                {"openmp_s", PM_FOLD_SUM, NULL},
                                                {0}};
    const json_t *profile = json_object_get(part, "profile");
    double busiest = pm_json_number(pm_report_global(part), "useful_s.max");
    int numbers[FUNCTIONS_MAX] = {0};
    struct numbering functions = {numbers, rows_in(profile, "functions")};

    if (!(pm_json_number(profile, "ranks") > 0) || !fits(merge, profile))
        return;
    if (merge->parts++ == 0) {
        json_t *first = json_deep_copy(profile);
        *merge = (struct pm_profile_merge){1,
                                           first,
                                           json_copy(first),
                                           json_object(),
                                           json_object(),
                                           json_object(),
                                           json_array(),
                                           json_object(),
                                           json_array(),
                                           busiest};
    } else {
        pm_fold(merge->sum, profile, rules);
    }
    /* It takes each rank's stacks to find the cause of an imbalance, and a report has only their
     * sum. So the finding of the busiest rank's node stands. */
    if (busiest > merge->busiest) {
        json_t *imbalance = json_deep_copy(json_object_get(profile, "imbalance"));
        pm_json_set(merge->sum, "imbalance", imbalance ? imbalance : json_null());
        merge->busiest = busiest;
    }
    add_functions(merge, profile, numbers);
    add_tree(merge, json_object_get(profile, "tree"), functions);
    add_ranks(merge, json_object_get(profile, "per_rank"), functions);
    add_lines(merge->lines, json_object_get(profile, "lines"));
    add_lines(merge->sleeps, json_object_get(profile, "blocked"));
}

static int by_self_time(const void *a, const void *b)
{
    return pm_json_compare_down(a, b, "self_s", "name");
}

static int by_time(const void *a, const void *b)
{
    return pm_json_compare_down(a, b, "time_s", "function");
}

static void finish_function(const struct pm_profile_merge *merge, json_t *row, const int *places)
{
    double ranks = pm_json_number(merge->sum, "ranks");

    pm_json_set(row, "self.mean", pm_json_real(pm_json_number(row, "self_s") / ranks));
    pm_json_set(row, "total.mean", pm_json_real(pm_json_number(row, "total_s") / ranks));
    if (pm_json_number(row, "parts") < merge->parts) {
        pm_json_set(row, "self.min", json_real(0));
        pm_json_set(row, "total.min", json_real(0));
    }
    for (int side = 0; side < 2; side++) {
        json_t *pairs =
            pm_fold_rows(json_object_get(row, neighbor_keys[side]), by_time, PM_NEIGHBORS_MAX);
        for (size_t i = 0; i < json_array_size(pairs); i++) {
            const json_t *pair = json_array_get(pairs, i);
            json_array_set_new(pairs, i,
                               json_pack("[if]", places[(int)pm_json_number(pair, "function")],
                                         pm_json_number(pair, "time_s")));
        }
        pm_json_set(row, neighbor_keys[side], pairs);
    }
    json_object_del(row, "number");
    json_object_del(row, "parts");
}

/* A rank lists the first `listed` functions, and has the rest by their kind. */
static void finish_rank(json_t *row, const json_t *functions, const int *places, size_t listed)
{
    const json_t *samples = json_object_get(row, "samples");
    json_t *self = json_array(), *total = json_array();

    for (size_t i = 0; i < listed && i < json_array_size(functions); i++) {
        json_array_append_new(self, json_integer(0));
        json_array_append_new(total, json_integer(0));
    }
    for (size_t i = 0; i < json_array_size(samples); i++) {
        const json_t *cell = json_array_get(samples, i);
        size_t place = places[(int)element(cell, 0)];
        const json_t *function = json_array_get(functions, place);
        const char *other = pm_json_text_is(function, "kind", "mpi")      ? "other.mpi"
                            : pm_json_text_is(function, "kind", "openmp") ? "other.openmp"
                                                                          : "other.useful";
        if (place < listed) {
            json_array_set_new(self, place, pm_json_count(element(cell, 1)));
            json_array_set_new(total, place, pm_json_count(element(cell, 2)));
        } else {
            pm_json_set(row, other,
                        pm_json_count(pm_json_number_or(row, other, 0) + element(cell, 1)));
        }
    }
    json_object_del(row, "samples");
    pm_json_set(row, "self", self);
    pm_json_set(row, "total", total);
}

void pm_profile_merge_finish(struct pm_profile_merge *merge, json_t *report)
{
    int places[FUNCTIONS_MAX] = {0};
    size_t index, ranks = json_array_size(merge->ranks);
    json_t *row;

    if (merge->parts == 1)
        pm_json_set(report, "profile", json_incref(merge->first));
    if (merge->parts < 2)
        return;
    json_t *functions = pm_fold_rows(merge->functions, by_self_time, FUNCTIONS_MAX);
    json_array_foreach(functions, index, row) places[(int)pm_json_number(row, "number")] =
        (int)index;
    json_array_foreach(functions, index, row) finish_function(merge, row, places);
    json_array_foreach(merge->tree, index, row)
        json_array_set_new(row, 1, json_integer(places[(int)element(row, 1)]));
    json_array_foreach(merge->ranks, index, row)
        finish_rank(row, functions, places, PM_RANK_CELLS_MAX / ranks);
    pm_json_set(merge->sum, "functions", functions);
    pm_json_set(merge->sum, "tree", json_incref(merge->tree));
    pm_json_set(merge->sum, "per_rank", json_incref(merge->ranks));
    pm_json_set(merge->sum, "lines", pm_fold_rows(merge->lines, by_self_time, PM_LINES_MAX));
    pm_json_set(merge->sum, "blocked", pm_fold_rows(merge->sleeps, by_time, PM_SLEEPS_MAX));
    pm_json_set(report, "profile", json_incref(merge->sum));
}

void pm_profile_merge_clear(struct pm_profile_merge *merge)
{
    json_t *all[] = {merge->first,  merge->sum,  merge->functions, merge->lines,
                     merge->sleeps, merge->tree, merge->tree_rows, merge->ranks};

    for (size_t i = 0; i < sizeof all / sizeof(json_t *); i++)
        json_decref(all[i]);
}
