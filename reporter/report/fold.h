/* Adds the figures of one JSON object to those of another, by a table of rules. */
#ifndef PM_FOLD_H
#define PM_FOLD_H

#include <jansson.h>

enum pm_fold_kind { PM_FOLD_SUM, PM_FOLD_MEAN, PM_FOLD_MIN, PM_FOLD_MAX, PM_FOLD_ANY };

/* A list of rules ends with a NULL path. */
struct pm_fold_rule {
    const char *path;
    enum pm_fold_kind kind;
    const char *rank; /* for a maximum: the path of the rank that has it, or NULL */
};

/* `share` is the weight of `from` in a mean. A figure that one side lacks is the other's. */
void pm_fold(json_t *into, const json_t *from, const struct pm_fold_rule *rules, double share);

/* Folds `row` into the member `key` of `table`, or puts a copy of it there. Means are weighted by
 * the member `weight` of the rows, 1 if absent, which `rules` must sum. */
void pm_fold_row(json_t *table, const char *key, const json_t *row,
                 const struct pm_fold_rule *rules, const char *weight);

/* The members of `table` as a new array, sorted by `compare` and cut to `limit`. */
json_t *pm_fold_rows(json_t *table, int (*compare)(const void *, const void *), size_t limit);

#endif
