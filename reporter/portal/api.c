/* The routes that store and read runs and jobs. */
#include <stdlib.h>
#include <string.h>

#include "reporter/portal/handlers.h"
#include "reporter/portal/monitoring.h"
#include "reporter/portal/query.h"
#include "reporter/portal/store/ingest.h"
#include "reporter/portal/store/jobs.h"
#include "reporter/portal/store/overview.h"
#include "reporter/portal/store/runs.h"
#include "reporter/report/report.h"

enum { PAGE_ROWS = 50, RUNS_OF_JOB_ROWS = 1000, RANKING_ROWS = 20 };

json_t *pm_portal_bands(const struct pm_config *config)
{
    return json_pack("{sf sf}", "good", config->bands.good, "fair", config->bands.fair);
}

struct pm_reply pm_post_run(struct pm_request *request)
{
    static const unsigned statuses[] = {[PM_REFUSED] = MHD_HTTP_BAD_REQUEST,
                                        [PM_UNAVAILABLE] = MHD_HTTP_SERVICE_UNAVAILABLE,
                                        [PM_DISK_FULL] = MHD_HTTP_INSUFFICIENT_STORAGE};
    struct pm_receipt receipt;
    struct pm_error error;
    enum pm_outcome outcome =
        pm_ingest_post(request->portal->store, request->body ? request->body : "",
                       request->body_size, &receipt, &error);

    if (outcome != PM_DONE)
        return pm_reply_error(statuses[outcome], error.text);
    pm_monitoring_count_post(receipt.result);
    return pm_reply_json(
        receipt.result == PM_CREATED ? MHD_HTTP_CREATED : MHD_HTTP_OK,
        json_pack("{ss ss}", "run_id", receipt.run_id, "result", pm_result_names[receipt.result]));
}

static struct pm_reply reply_with(json_t *value, const struct pm_error *error)
{
    if (!value)
        return pm_reply_error(MHD_HTTP_SERVICE_UNAVAILABLE, error->text);
    return pm_reply_json(MHD_HTTP_OK, value);
}

static struct pm_reply reply_with_bands(const struct pm_request *request, json_t *value,
                                        const struct pm_error *error)
{
    json_object_set_new(value, "bands", pm_portal_bands(request->portal->config));
    return reply_with(value, error);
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

    return reply_with(pm_runs_list(request->portal->store, filter, &error), &error);
}

struct pm_reply pm_list_jobs(struct pm_request *request)
{
    struct pm_error error;
    json_t *jobs =
        pm_jobs_list(request->portal->store, with_limit(request, PAGE_ROWS), NULL, &error);

    return reply_with_bands(request, jobs, &error);
}

struct pm_reply pm_get_history(struct pm_request *request)
{
    struct pm_error error;
    json_t *history = pm_overview(request->portal->store, &request->filter, false, &error);

    return reply_with_bands(request, history, &error);
}

struct pm_reply pm_get_overview(struct pm_request *request)
{
    struct pm_error error;
    json_t *overview =
        pm_overview(request->portal->store, with_limit(request, RANKING_ROWS), true, &error);

    return reply_with_bands(request, overview, &error);
}

struct reading {
    const struct pm_config *config;
    char *text;
};

static void conclude(json_t *report, void *context)
{
    struct reading *reading = context;
    const struct pm_config *config = reading->config;

    /* Without settings of the site's, a report keeps the bands and advice that it came with. */
    pm_report_conclude(report, config->path || config->portal.public_url ? config : NULL);
    reading->text = pm_report_dump(report);
}

struct pm_reply pm_get_run(struct pm_request *request)
{
    struct reading reading = {.config = request->portal->config};
    struct pm_error error;

    request->filter.run_id = strrchr(request->path, '/') + 1;
    int found = pm_runs_read(request->portal->store, &request->filter, conclude, &reading, &error);
    if (found != 1)
        return pm_reply_error(found ? MHD_HTTP_SERVICE_UNAVAILABLE : MHD_HTTP_NOT_FOUND,
                              error.text);
    return pm_reply_text(MHD_HTTP_OK, PM_JSON_TYPE, reading.text);
}
