/* What follows from the measurements: core-hours, the advice, the verdict and the link. */
#include <stdlib.h>
#include <string.h>

#include "reporter/analysis/analysis.h"
#include "reporter/analysis/placement.h"
#include "reporter/analysis/rank_order.h"
#include "reporter/analysis/rating.h"
#include "reporter/base/config.h"
#include "reporter/base/url.h"
#include "reporter/report/describe.h"

void pm_report_set_url(json_t *report, const char *portal)
{
    const char *job = pm_json_text(report, "job.id");
    struct pm_phrase task = pm_describe_job_name(report);
    int length = strlen(portal);
    char base[2048];

    while (length && portal[length - 1] == '/')
        length--;
    snprintf(base, sizeof base, "%.*s/", length, portal);

    /* One task has the id of its array, which stands for all of them. */
    if (job && pm_json_text_is(report, "job.array_id", job))
        job = task.text;
    char *url =
        job ? pm_url_build(base, "job", job, "cluster", pm_json_text(report, "job.cluster"), NULL)
            : pm_url_build(base, "run", pm_json_text(report, "run_id"), NULL);
    pm_json_set(report, "url", json_string(url));
    free(url);
}

void pm_report_conclude(json_t *report, const struct pm_config *config)
{
    pm_json_set(report, "placement", pm_placement_of(report));
    pm_json_set(report, "rank_order", pm_rank_order_of(report));
    pm_report_set_core_hours(report);
    pm_json_set(report, "bands", pm_bands_json(pm_bands_of(report, config)));
    if (config || !json_is_array(json_object_get(report, "advice")))
        pm_json_set(report, "advice", pm_advice_of(report, config));
    pm_report_set_verdict(report);
    if (!json_object_get(report, "url"))
        pm_json_set(report, "url", json_null());
    if (config && config->portal.public_url)
        pm_report_set_url(report, config->portal.public_url);
}
