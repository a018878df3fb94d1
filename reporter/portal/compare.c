/* The route that compares runs. */
#include "reporter/analysis/compare.h"

#include <stdlib.h>
#include <string.h>

#include "reporter/analysis/analysis.h"
#include "reporter/portal/handlers.h"
#include "reporter/portal/query.h"
#include "reporter/portal/store/runs.h"
#include "reporter/report/report.h"

/* All the reports are in memory together, so each keeps only what a comparison reads. */
enum { RUNS_MAX = 16, REGIONS_MAX = 128 };

struct loaded_runs {
    const struct pm_config *config;
    json_t *reports;
    bool shortened;
};

static void keep_report(json_t *report, void *context)
{
    static const char *const keys[] = {
        "schema",     "run_id", "status", "started_unix_s", "ranks", "nodes",   "coverage",
        "executable", "job",    "split",  "cores",          "bands", "regions", "launcher_tasks"};
    struct loaded_runs *loaded = context;
    json_t *kept = json_object(), *regions = json_object_get(report, "regions");

    loaded->shortened |= json_array_size(regions) > REGIONS_MAX;
    pm_json_truncate(regions, REGIONS_MAX);
    pm_report_set_core_hours(report);
    if (loaded->config->path)
        json_object_set_new(report, "bands", pm_portal_bands(loaded->config));
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        json_object_set(kept, keys[i], json_object_get(report, keys[i]));
    json_array_append_new(loaded->reports, kept);
}

/* `list` is "RUN_ID[:KEY],...". The result is 0, or the HTTP status of the refusal. */
static unsigned load_all(const struct pm_request *request, char *list, struct loaded_runs *loaded,
                         struct pm_error *error)
{
    for (char *item; (item = strsep(&list, ",")) && json_array_size(loaded->reports) <= RUNS_MAX;) {
        struct pm_filter filter = request->filter;

        filter.run_id = strsep(&item, ":");
        if (pm_query_integer("a key in runs", item, 0, INT64_MAX, &filter.key, error) < 0)
            return MHD_HTTP_BAD_REQUEST;

        int found = pm_runs_read(request->portal->store, &filter, keep_report, loaded, error);
        if (found != 1)
            return found < 0 ? MHD_HTTP_SERVICE_UNAVAILABLE : MHD_HTTP_NOT_FOUND;
    }
    if (json_array_size(loaded->reports) >= 2 && json_array_size(loaded->reports) <= RUNS_MAX)
        return 0;
    pm_fail(error, "runs must name 2 to %d runs, joined by commas", RUNS_MAX);
    return MHD_HTTP_BAD_REQUEST;
}

struct pm_reply pm_compare_runs(struct pm_request *request)
{
    static const char *const scalings[] = {"auto", "strong", "weak", NULL};
    const char *runs = pm_query_value(request->connection, "runs");
    struct pm_error error;
    int scaling = 0;

    if (pm_query_choice(request->connection, "scaling", scalings, &scaling, &error) < 0)
        return pm_reply_error(MHD_HTTP_BAD_REQUEST, error.text);

    struct loaded_runs loaded = {.config = request->portal->config, .reports = json_array()};
    char *list = runs ? strdup(runs) : NULL;
    unsigned refusal = load_all(request, list, &loaded, &error);
    json_t *comparison = refusal ? NULL : pm_compare(loaded.reports, scalings[scaling], &error);

    free(list);
    json_decref(loaded.reports);
    if (!comparison)
        return pm_reply_error(refusal ? refusal : MHD_HTTP_BAD_REQUEST, error.text);
    if (loaded.shortened)
        json_array_append_new(json_object_get(comparison, "notes"),
                              json_sprintf("Only the first %d regions of each run are compared "
                                           "here; popmeter compare takes them all.",
                                           REGIONS_MAX));
    return pm_reply_json(MHD_HTTP_OK, comparison);
}
