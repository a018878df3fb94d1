/* Adds the figures of one JSON object to those of another, by a table of rules. This is for the
 * parts of a report that have no place in a summary. */
#ifndef PM_FOLD_H
#define PM_FOLD_H

#include <jansson.h>

enum pm_fold_kind { PM_FOLD_SUM, PM_FOLD_MIN, PM_FOLD_MAX };

/* A list of rules ends with a NULL path. */
struct pm_fold_rule {
    const char *path;
    enum pm_fold_kind kind;
    const char *rank; /* for a maximum: the path of the rank that has it, or NULL */
};

/* A figure that one side lacks is the other's. */
void pm_fold(json_t *into, const json_t *from, const struct pm_fold_rule *rules);

/* A text, to be freed, that is alike for rows that agree in the members `identity`. NULL ends that
 * list, and is the result if memory ran out. */
char *pm_fold_key(const json_t *row, const char *const *identity);

/* Folds `row` into the member `key` of `table`, or puts a copy of it there. */
void pm_fold_row(json_t *table, const char *key, const json_t *row,
                 const struct pm_fold_rule *rules);

/* The members of `table` as a new array, sorted by `compare` and cut to `limit`. */
json_t *pm_fold_rows(json_t *table, int (*compare)(const void *, const void *), size_t limit);

#endif
