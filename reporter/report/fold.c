#include "reporter/report/fold.h"

#include <math.h>

#include "reporter/base/json.h"

static json_t *sum(const json_t *a, const json_t *b)
{
    json_int_t exact;

    if (json_is_integer(a) && json_is_integer(b) &&
        !__builtin_add_overflow(json_integer_value(a), json_integer_value(b), &exact))
        return json_integer(exact);
    return pm_json_real(json_number_value(a) + json_number_value(b));
}

static bool beats(const json_t *from, const json_t *into, const struct pm_fold_rule *rule)
{
    double more = pm_json_number(from, rule->path) - pm_json_number(into, rule->path);

    if (more == 0 && rule->rank)
        return pm_json_number(from, rule->rank) < pm_json_number(into, rule->rank);
    return rule->kind == PM_FOLD_MAX ? more > 0 : more < 0;
}

static void apply(json_t *into, const json_t *from, const struct pm_fold_rule *rule)
{
    json_t *old = pm_json_get(into, rule->path), *added = pm_json_get(from, rule->path);

    if (!json_is_number(added))
        return;
    if (json_is_number(old) && rule->kind == PM_FOLD_SUM) {
        pm_json_set(into, rule->path, sum(old, added));
    } else if (!json_is_number(old) || beats(from, into, rule)) {
        pm_json_set(into, rule->path, json_copy(added));
        if (rule->rank)
            pm_json_set(into, rule->rank, pm_json_count(pm_json_number(from, rule->rank)));
    }
}

void pm_fold(json_t *into, const json_t *from, const struct pm_fold_rule *rules)
{
    for (; rules->path; rules++)
        apply(into, from, rules);
}

char *pm_fold_key(const json_t *row, const char *const *identity)
{
    json_t *values = json_array();
    char *text;

    for (const char *const *key = identity; *key; key++) {
        json_t *value = json_object_get(row, *key);

        json_array_append(values, value ? value : json_null());
    }
    text = json_dumps(values, JSON_COMPACT);
    json_decref(values);
    return text;
}

void pm_fold_row(json_t *table, const char *key, const json_t *row,
                 const struct pm_fold_rule *rules)
{
    json_t *into = json_object_get(table, key);

    if (into)
        pm_fold(into, row, rules);
    else
        json_object_set_new_nocheck(table, key, json_deep_copy(row));
}

json_t *pm_fold_rows(json_t *table, int (*compare)(const void *, const void *), size_t limit)
{
    json_t *rows = json_array(), *row;
    const char *key;

    json_object_foreach(table, key, row) json_array_append(rows, row);
    pm_json_sort(rows, compare);
    pm_json_truncate(rows, limit);
    return rows;
}
