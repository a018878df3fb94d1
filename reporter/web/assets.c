#include "config.h"

#include <pthread.h>
#include <string.h>

#include "lib/model/metrics.h"
#include "reporter/web/embedded.h"

static struct pm_web_asset metrics = {
    .path = "/assets/metrics.json",
    .type = "application/json",
    .etag = "\"" PACKAGE_VERSION "\"",
};

json_t *pm_web_metric_table(void)
{
    json_t *table = json_array();
    for (int i = 0; i < PM_METRICS; i++) {
        const struct pm_metric_info *info = &pm_metric_table[i];
        const char *parent = info->parent < 0 ? NULL : pm_metric_table[info->parent].key;
        json_t *row = json_pack("{ss ss ss? ss}", "key", info->key, "label", info->label, "parent",
                                parent, "explanation", info->explanation);
        if (json_array_append_new(table, row) < 0) {
            json_decref(table);
            return NULL;
        }
    }
    return table;
}

static void fill_metrics(void)
{
    json_t *table = pm_web_metric_table();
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
