#include "config.h"

#include <pthread.h>
#include <string.h>

#include "reporter/report/report.h"
#include "reporter/web/embedded.h"

static struct pm_web_asset metrics = {
    .path = "/assets/metrics.json",
    .type = "application/json",
    .etag = "\"" PACKAGE_VERSION "\"",
};

static void fill_metrics(void)
{
    json_t *table = pm_report_metric_table();
    metrics.data = json_dumps(table, JSON_COMPACT);
    metrics.size = metrics.data ? strlen(metrics.data) : 0;
    json_decref(table);
}

const struct pm_web_asset *pm_web_asset_find(const char *path)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    if (strcmp(path, metrics.path) == 0) {
        pthread_once(&once, fill_metrics);
        return metrics.data ? &metrics : NULL;
    }
    for (const struct pm_web_asset *asset = pm_web_assets; asset->path; asset++)
        if (strcmp(path, asset->path) == 0)
            return asset;
    return NULL;
}
