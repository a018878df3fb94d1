/* The routes that store and read runs and jobs. */
#include <stdlib.h>
#include <string.h>

#include "reporter/analysis/analysis.h"
#include "reporter/analysis/job.h"
#include "reporter/analysis/rating.h"
#include "reporter/portal/handlers.h"
#include "reporter/portal/monitoring.h"
#include "reporter/portal/query.h"
#include "reporter/portal/store/history.h"
#include "reporter/portal/store/ingest.h"
#include "reporter/portal/store/jobs.h"
#include "reporter/portal/store/overview.h"
#include "reporter/portal/store/runs.h"
#include "reporter/portal/store/slow_nodes.h"
#include "reporter/portal/store/whole_job.h"
#include "reporter/report/report.h"

enum { PAGE_ROWS = 50, RUNS_OF_JOB_ROWS = 1000, RANKING_ROWS = 20 };

json_t *pm_portal_bands(const struct pm_config *config)
{
    return pm_bands_json(pm_bands_of(NULL, config));
}

typedef enum pm_outcome ingest(struct pm_store *store, const char *body, size_t size,
                               struct pm_receipt *receipt, struct pm_error *error);

/* `key` names the id in the receipt. */
static struct pm_reply post(struct pm_request *request, ingest *take, const char *key)
{
    static const unsigned statuses[] = {[PM_REFUSED] = MHD_HTTP_BAD_REQUEST,
                                        [PM_UNAVAILABLE] = MHD_HTTP_SERVICE_UNAVAILABLE,
                                        [PM_DISK_FULL] = MHD_HTTP_INSUFFICIENT_STORAGE};
    struct pm_receipt receipt;
    struct pm_error error;
    enum pm_outcome outcome = take(request->portal->store, request->body ? request->body : "",
                                   request->body_size, &receipt, &error);

    if (outcome != PM_DONE)
        return pm_reply_error(statuses[outcome], error.text);
    if (take == pm_ingest_post)
        pm_monitoring_count_post(receipt.result);
    return pm_reply_json(
        receipt.result == PM_CREATED ? MHD_HTTP_CREATED : MHD_HTTP_OK,
        json_pack("{ss ss}", key, receipt.id, "result", pm_result_names[receipt.result]));
}

struct pm_reply pm_post_run(struct pm_request *request)
{
    return post(request, pm_ingest_post, "run_id");
}

struct pm_reply pm_post_job(struct pm_request *request)
{
    return post(request, pm_ingest_post_record, "job_id");
}

/* Adds "band" to a run, which has the shape of a report, or to a job or the totals of jobs. These
 * two also get "gpu_band", and the cores of a job with GPUs are not rated. */
static void add_band(json_t *row, struct pm_bands bands)
{
    const json_t *global = pm_report_global(row);
    double rated =
        global ? pm_report_efficiency(global, PM_PARALLEL) : pm_json_number(row, "efficiency");
    bool all_ranks = global ? pm_report_covers_all(row)
                            : !(pm_json_number(row, "runs_lacking_ranks") > 0) &&
                                  !pm_json_is_true(row, "nodes_missing");

    all_ranks &= !(pm_json_number(row, "gpus") > 0);
    json_object_set_new(row, "band", json_pack("s?", pm_band(bands, rated, all_ranks)));
    if (!global)
        json_object_set_new(
            row, "gpu_band",
            json_pack("s?", pm_band(bands, pm_json_number(row, "gpu_efficiency"), true)));
}

/* Answers with `list`, rated by the site's bands, or with `error` if it is NULL. */
static struct pm_reply reply_with_bands(const struct pm_request *request, json_t *list,
                                        const struct pm_error *error)
{
    static const char *const tables[] = {"runs", "jobs", "users", "accounts", "applications"};
    struct pm_bands bands = pm_bands_of(NULL, request->portal->config);

    if (!list)
        return pm_reply_error(MHD_HTTP_SERVICE_UNAVAILABLE, error->text);
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++)
        for (size_t row = 0; row < json_array_size(json_object_get(list, tables[i])); row++)
            add_band(json_array_get(json_object_get(list, tables[i]), row), bands);
    for (size_t i = 0; i < json_array_size(json_object_get(list, "nodes")); i++) {
        const json_t *jobs =
            json_object_get(json_array_get(json_object_get(list, "nodes"), i), "jobs");

        for (size_t row = 0; row < json_array_size(jobs); row++)
            add_band(json_array_get(jobs, row), bands);
    }
    add_band(json_object_get(list, "totals"), bands);
    json_object_set_new(list, "bands", pm_bands_json(bands));
    return pm_reply_json(MHD_HTTP_OK, list);
}

static const struct pm_filter *with_limit(struct pm_request *request, int otherwise)
{
    if (!request->filter.limit)
        request->filter.limit = otherwise;
    return &request->filter;
}

struct pm_reply pm_list_runs(struct pm_request *request)
{
    const struct pm_filter *filter =
        with_limit(request, request->filter.job ? RUNS_OF_JOB_ROWS : PAGE_ROWS);
    struct pm_error error;

    return reply_with_bands(request, pm_runs_page(request->portal->store, filter, &error), &error);
}

static struct pm_reply reply_with(struct pm_request *request, pm_reader *read, int limit)
{
    struct pm_store *store = request->portal->store;
    struct pm_error error;

    pm_ingest_merge_selected(store, &request->filter);
    return reply_with_bands(request, pm_store_read(store, read, with_limit(request, limit), &error),
                            &error);
}

static json_t *read_jobs(struct pm_db *db, const struct pm_filter *filter)
{
    return pm_jobs_list(db, filter, NULL);
}

struct pm_reply pm_list_jobs(struct pm_request *request)
{
    return reply_with(request, read_jobs, PAGE_ROWS);
}

static json_t *read_history(struct pm_db *db, const struct pm_filter *filter)
{
    struct pm_selection selection;

    pm_select(&selection, db, filter);
    return pm_history(&selection, &filter->zone);
}

struct pm_reply pm_get_history(struct pm_request *request)
{
    return reply_with(request, read_history, 0);
}

struct pm_reply pm_get_overview(struct pm_request *request)
{
    return reply_with(request, pm_overview, RANKING_ROWS);
}

struct pm_reply pm_get_slow_nodes(struct pm_request *request)
{
    return reply_with(request, pm_slow_nodes, 0);
}

struct reading {
    const struct pm_config *config;
    int for_page;
    struct pm_reply reply;
};

static void conclude(json_t *report, void *context)
{
    struct reading *reading = context;
    const struct pm_config *config = reading->config;

    /* If the portal has no popmeter.conf, a report keeps the bands and advice that it came with. */
    pm_report_conclude(report, config->path || config->portal.public_url ? config : NULL);
    json_object_del(report, PM_MERGE_DATA);
    reading->reply = reading->for_page
                         ? pm_reply_json(MHD_HTTP_OK, pm_report_for_page(report))
                         : pm_reply_text(MHD_HTTP_OK, PM_JSON_TYPE, pm_report_dump(report));
}

static const char *const booleans[] = {"false", "true", NULL};

struct pm_reply pm_get_job(struct pm_request *request)
{
    static const unsigned statuses[] = {[PM_LOOKUP_FAILED] = MHD_HTTP_SERVICE_UNAVAILABLE,
                                        [PM_LOOKUP_NONE] = MHD_HTTP_NOT_FOUND,
                                        [PM_LOOKUP_AMBIGUOUS] = MHD_HTTP_CONFLICT};
    int for_page = 0, digests = 0;
    struct pm_error error;
    json_t *account;

    if (pm_query_choice(request->connection, "view", booleans, &for_page, &error) < 0 ||
        pm_query_choice(request->connection, "digests", booleans, &digests, &error) < 0)
        return pm_reply_error(MHD_HTTP_BAD_REQUEST, error.text);
    request->filter.job = strrchr(request->path, '/') + 1;
    enum pm_lookup outcome = pm_whole_job_read(request->portal->store, &request->filter,
                                               request->portal->config, digests, &account, &error);
    if (outcome != PM_LOOKUP_FOUND)
        return pm_reply_error(statuses[outcome], error.text);
    if (for_page)
        json_object_set_new(account, "view", pm_job_view(account));
    char *text = pm_report_dump(account);
    json_decref(account);
    return pm_reply_text(MHD_HTTP_OK, PM_JSON_TYPE, text);
}

struct pm_reply pm_get_run(struct pm_request *request)
{
    struct reading reading = {.config = request->portal->config};
    struct pm_error error;

    if (pm_query_choice(request->connection, "view", booleans, &reading.for_page, &error) < 0)
        return pm_reply_error(MHD_HTTP_BAD_REQUEST, error.text);
    request->filter.run_id = strrchr(request->path, '/') + 1;
    int found = pm_runs_read(request->portal->store, &request->filter, conclude, &reading, &error);
    if (found != 1)
        return pm_reply_error(found ? MHD_HTTP_SERVICE_UNAVAILABLE : MHD_HTTP_NOT_FOUND,
                              error.text);
    return reading.reply;
}
