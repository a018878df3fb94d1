/* The one way in which a report is written. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "reporter/report/report.h"

enum { DIGITS = 9, WRITTEN_BYTES_MAX = (2 << 20) - 16384 /* leaves room for the plugin's keys */ };

static double rounded(double number)
{
    double scale = pow(10, DIGITS - 1 - floor(log10(fabs(number))));

    /* Dates and large counts keep their whole part and a fraction. */
    scale = fabs(number) >= 1e6 ? 1e3 : scale;
    return isfinite(number * scale) ? round(number * scale) / scale : number;
}

static json_t *rounded_copy(json_t *value)
{
    json_t *copy, *child;
    const char *key;
    size_t index;

    if (json_is_object(value)) {
        copy = json_object();
        json_object_foreach(value, key, child)
            json_object_set_new_nocheck(copy, key, rounded_copy(child));
        return copy;
    }
    if (json_is_array(value)) {
        copy = json_array();
        json_array_foreach(value, index, child) json_array_append_new(copy, rounded_copy(child));
        return copy;
    }
    return json_is_real(value) ? json_real(rounded(json_real_value(value))) : json_incref(value);
}

/* Drops the data for merging, or else cuts the tail of the least needed table that is large. Only
 * very long names call for that. */
static bool shorten(json_t *report)
{
    static const char *const tables[] = {"sites", "peers.links", "regions"};
    json_t *chosen = NULL;

    if (json_object_del(report, PM_MERGE_DATA) == 0)
        return true;
    for (size_t i = 0; i < sizeof tables / sizeof *tables && !chosen; i++) {
        json_t *table = pm_json_get(report, tables[i]);
        size_t size = json_array_size(table) > 1 ? json_dumpb(table, NULL, 0, JSON_COMPACT) : 0;

        if (size > WRITTEN_BYTES_MAX / 8)
            chosen = table;
    }
    if (!chosen)
        return false;

    size_t cut = (json_array_size(chosen) + 3) / 4;
    double before = pm_json_number_or(report, "monitor.dropped.report_rows", 0);
    pm_json_truncate(chosen, json_array_size(chosen) - cut);
    pm_json_set(report, "monitor.dropped.report_rows", pm_json_count(before + cut));
    return true;
}

char *pm_report_dump(const json_t *report)
{
    const size_t flags = JSON_COMPACT | JSON_REAL_PRECISION(15);
    json_t *copy = rounded_copy((json_t *)report);
    char *text = json_dumps(copy, flags), *line = NULL;

    while (text && strlen(text) > WRITTEN_BYTES_MAX && shorten(copy)) {
        free(text);
        text = json_dumps(copy, flags);
    }
    if (text && asprintf(&line, "%s\n", text) < 0)
        line = NULL;
    free(text);
    json_decref(copy);
    return line;
}
