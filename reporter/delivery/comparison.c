#include "reporter/delivery/comparison.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "reporter/analysis/compare.h"
#include "reporter/base/file.h"
#include "reporter/report/report.h"
#include "reporter/view/comparison.h"
#include "reporter/view/web/web.h"

/* Each name is read alone: two files of one run are two columns, not parts to merge. A file's
 * name goes into `titles` at its run's position. */
static json_t *read_runs(char **names, const struct pm_comparison *request, json_t *titles,
                         struct pm_error *error)
{
    json_t *reports = json_array();

    for (; *names; names++) {
        json_t *runs = pm_sources_read((char *[]){*names, NULL}, &request->fetch, error);
        json_t *title = access(*names, F_OK) == 0 ? json_string(*names) : NULL;

        for (size_t i = 0; i < json_array_size(runs); i++) {
            json_array_append(reports, json_array_get(runs, i));
            json_array_append(titles, title ? title : json_null());
        }
        json_decref(title);
        if (!runs) {
            json_decref(reports);
            return NULL;
        }
        json_decref(runs);
    }
    return reports;
}

static void name_runs(json_t *runs, const json_t *titles)
{
    for (size_t i = 0; i < json_array_size(runs); i++) {
        json_t *run = json_array_get(runs, i);
        json_t *title = json_array_get(titles, pm_json_number(run, "position"));

        if (json_is_string(title))
            json_object_set(run, "name", title);
    }
}

static bool matches(const json_t *glob, const json_t *region)
{
    const char *pattern = json_string_value(glob), *name = pm_json_text(region, "name");

    return strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0;
}

static int select_regions(json_t *regions, const json_t *globs, struct pm_error *error)
{
    for (size_t g = 0; g < json_array_size(globs); g++) {
        bool found = false;

        for (size_t i = 0; i < json_array_size(regions); i++)
            found |= matches(json_array_get(globs, g), json_array_get(regions, i));
        if (!found)
            return pm_fail(error, "no run has a region \"%s\"",
                           json_string_value(json_array_get(globs, g)));
    }
    for (size_t i = json_array_size(regions); json_array_size(globs) && i-- > 0;) {
        bool wanted = false;

        for (size_t g = 0; g < json_array_size(globs); g++)
            wanted |= matches(json_array_get(globs, g), json_array_get(regions, i));
        if (!wanted)
            json_array_remove(regions, i);
    }
    return 0;
}

static int write_comparison(json_t *comparison, const struct pm_comparison *request,
                            struct pm_error *error)
{
    const json_t *failures = pm_json_get(comparison, "gate.failures");
    struct pm_sink sink;
    int status = 0;

    if (pm_sink_open(&sink, request->output, error) < 0)
        return -1;
    if (request->format == PM_COMPARISON_HTML)
        status = pm_web_write_comparison(sink.out, comparison, error);
    else if (request->format == PM_COMPARISON_TEXT)
        pm_compare_print(sink.out, comparison);
    else if (json_dumpf(comparison, sink.out, JSON_COMPACT | JSON_REAL_PRECISION(12)) == 0)
        fputc('\n', sink.out);
    if (pm_sink_close(&sink, status, "the table", error) < 0)
        return -1;
    /* A CI log must show why the gate failed, wherever the table went. */
    if (sink.path || request->format != PM_COMPARISON_TEXT)
        for (size_t i = 0; i < json_array_size(failures); i++)
            pm_warn("%s", json_string_value(json_array_get(failures, i)));
    return 0;
}

static int judge(json_t *comparison, const struct pm_comparison *request, struct pm_error *error)
{
    const struct pm_gate *gate = &request->gate;

    for (int i = 0; i < gate->count; i++)
        if (gate->limits[i].drop && json_array_size(json_object_get(comparison, "runs")) < 2)
            return pm_fail(error, "--fail-on-drop needs two runs: the baseline, then the new one");
    if (select_regions(json_object_get(comparison, "regions"), request->regions, error) < 0)
        return -1;
    bool passed = !gate->count || pm_gate_apply(gate, comparison);
    return write_comparison(comparison, request, error) < 0 ? -1 : !passed;
}

int pm_comparison_run(char **names, const struct pm_comparison *request, struct pm_error *error)
{
    json_t *titles = json_array(), *reports = read_runs(names, request, titles, error);
    json_t *comparison = reports ? pm_compare(reports, request->scaling, error) : NULL;

    name_runs(json_object_get(comparison, "runs"), titles);
    int status = comparison ? judge(comparison, request, error) : -1;
    json_decref(comparison);
    json_decref(reports);
    json_decref(titles);
    return status;
}
