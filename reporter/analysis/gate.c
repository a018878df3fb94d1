#include "reporter/analysis/gate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "lib/model/metrics.h"
#include "reporter/base/json.h"

/* The figures of a shorter region are mostly noise. */
#define REGION_SHARE_MIN 0.05
/* So that a drop from 0.9 to 0.85 is not more than 0.05. */
#define ROUNDING 1e-9

enum { KEYS = PM_METRICS + 2 };

static const char *key_at(int index)
{
    return index == 0          ? "global"
           : index == KEYS - 1 ? "computation"
                               : pm_metric_table[index - 1].key;
}

static const char *find_key(const char *name, int length, struct pm_error *error)
{
    for (int i = 0; i < KEYS; i++)
        if (strncasecmp(name, key_at(i), length) == 0 && !key_at(i)[length])
            return key_at(i);
    pm_fail(error, "there is no metric \"%.*s\"; choose from:", length < 64 ? length : 64, name);
    for (int i = 0; i < KEYS; i++)
        pm_fail(error, "%s%s %s", error->text, i ? "," : "", key_at(i));
    return NULL;
}

int pm_gate_add(struct pm_gate *gate, const char *argument, bool drop, struct pm_error *error)
{
    const char *equals = strchr(argument, '='), *number = equals ? equals + 1 : argument;
    const char *metric = equals ? find_key(argument, equals - argument, error) : "parallel";
    char *end;
    double value = strtod(number, &end);
    bool percent = end > number && *end == '%';

    if (!metric)
        return -1;
    value /= percent ? 100 : 1;
    if (end == number || end[percent] || !(value >= 0 && value <= 1))
        return pm_fail(error, "--fail-%s takes a number from 0 to 1, such as %s, not \"%s\"",
                       drop ? "on-drop" : "below", drop ? "0.05 or 5%" : "0.8 or 80%", number);
    if (gate->count + 2 > PM_GATE_LIMITS_MAX)
        return pm_fail(error, "there are too many limits");
    gate->limits[gate->count++] = (struct pm_limit){metric, value, drop};
    /* Also check global efficiency, the only one that drops if all ranks get slower alike. */
    if (drop && !equals)
        gate->limits[gate->count++] = (struct pm_limit){"global", value, drop};
    return 0;
}

struct check {
    const struct pm_gate *gate;
    const json_t *runs, *whole;
    size_t baseline;
    json_t *failures;
};

static const json_t *cell_at(const json_t *region, size_t run)
{
    return json_array_get(json_object_get(region, "runs"), run);
}

static const char *name_at(const struct check *check, size_t run)
{
    return pm_json_text(json_array_get(check->runs, run), "name");
}

static bool matters(const struct check *check, const json_t *region, size_t run)
{
    return check->gate->every_region || region == check->whole ||
           pm_json_number(cell_at(region, run), "elapsed_s") >=
               REGION_SHARE_MIN * pm_json_number(cell_at(check->whole, run), "elapsed_s");
}

static double value_at(const json_t *region, size_t run, const char *metric)
{
    return pm_json_number(json_object_get(cell_at(region, run), "efficiency"), metric);
}

static json_t *failure_of(const struct check *check, const struct pm_limit *limit,
                          const json_t *region, size_t run)
{
    const char *name = name_at(check, run), *where = pm_json_text(region, "name");
    double value = value_at(region, run, limit->metric);
    double before = value_at(region, check->baseline, limit->metric);

    if (limit->drop && run == check->baseline)
        return NULL;
    /* What the user asked to be checked must not pass unchecked. */
    if (isnan(value) || (limit->drop && isnan(before)))
        return check->gate->every_region || region == check->whole
                   ? json_sprintf("%s, %s: %s is not measured.",
                                  isnan(value) ? name : name_at(check, check->baseline), where,
                                  limit->metric)
                   : NULL;
    if (limit->drop && before - value > limit->value + ROUNDING)
        return json_sprintf("%s, %s: %s dropped from %.3f to %.3f, by more than %g.", name, where,
                            limit->metric, before, value, limit->value);
    if (!limit->drop && value < limit->value - ROUNDING)
        return json_sprintf("%s, %s: %s is %.3f, below %g.", name, where, limit->metric, value,
                            limit->value);
    return NULL;
}

static void check_run(const struct check *check, const json_t *regions, size_t run)
{
    if (!pm_json_text_is(json_array_get(check->runs, run), "status", "complete"))
        json_array_append_new(check->failures,
                              json_sprintf("%s: the run is not complete.", name_at(check, run)));
    for (size_t i = 0; i < json_array_size(regions); i++) {
        const json_t *region = json_array_get(regions, i);

        for (int j = 0; j < check->gate->count && matters(check, region, run); j++)
            json_array_append_new(check->failures,
                                  failure_of(check, &check->gate->limits[j], region, run));
    }
}

bool pm_gate_apply(const struct pm_gate *gate, json_t *comparison)
{
    const json_t *regions = json_object_get(comparison, "regions");
    struct check check = {gate, json_object_get(comparison, "runs"), json_array_get(regions, 0), 0,
                          json_array()};

    while (pm_json_number(json_array_get(check.runs, check.baseline), "position") > 0)
        check.baseline++;
    for (size_t run = 0; run < json_array_size(check.runs); run++)
        check_run(&check, regions, run);
    bool passed = !json_array_size(check.failures);

    pm_json_set(comparison, "gate",
                json_pack("{sb so}", "passed", passed, "failures", check.failures));
    return passed;
}
