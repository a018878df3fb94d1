/* The tables of calls, call sites and message sizes. */
#include <math.h>
#include <string.h>

#include "lib/model/calls.h"
#include "lib/model/clock.h"
#include "lib/model/hash.h"
#include "reporter/finish/render.h"
#include "reporter/finish/values.h"
#include "reporter/report/json.h"

/* Debug information can be huge. The sites with the most time come first, and the rest can do
 * without names. */
static const int64_t NAMING_NS = INT64_C(4000000000);

static json_t *with_figures(json_t *row, const struct pm_call_sum *sum)
{
    json_object_set_new(row, "count", pm_value_count(sum->count));
    json_object_set_new(row, "time_s", pm_value_seconds(sum->time));
    json_object_set_new(row, "mean_s", pm_json_real(sum->time / (double)sum->count));
    json_object_set_new(row, "max_s", pm_value_seconds(sum->longest));
    json_object_set_new(row, "bytes", pm_value_count(sum->bytes));
    return row;
}

/* The last rank to enter a collective waits for nobody, so the shortest stay is the operation. */
static double operation_share(const struct pm_summary *summary, int call)
{
    const struct pm_summary_syncs *syncs = &summary->syncs;
    double operation = 0, all = 0;

    if (isnan(pm_summary_ideal(summary)))
        return NAN;
    for (uint32_t i = 0; i < syncs->kept; i++) {
        if (syncs->sync[i].call == (uint32_t)call) {
            operation += (double)syncs->sync[i].duration_min * syncs->ranks;
            all += syncs->sync[i].duration_sum;
        }
    }
    return all > 0 ? fmin(operation / all, 1) : NAN;
}

static int by_time_and_name(const void *a, const void *b)
{
    return pm_json_compare_down(a, b, "time_s", "name");
}

static int by_time_and_offset(const void *a, const void *b)
{
    return pm_json_compare_down(a, b, "time_s", "offset");
}

static json_t *render_calls(const struct pm_summary *summary)
{
    json_t *calls = json_array();

    for (int call = 0; call < PM_CALLS; call++) {
        if (!summary->totals.calls[call].count)
            continue;
        double share = operation_share(summary, call), time = summary->syncs.time[call];
        json_t *row = json_pack("{ss ss}", "name", pm_call_name(call), "kind",
                                pm_call_kind_name(pm_call_kind(call)));
        with_figures(row, &summary->totals.calls[call]);
        json_object_set_new(row, "wait_s", pm_value_seconds(time * (1 - share)));
        json_object_set_new(row, "operation_s", pm_value_seconds(time * share));
        json_array_append_new(calls, row);
    }
    pm_json_sort(calls, by_time_and_name);
    return calls;
}

static const char *module_path(const struct pm_summary_sites *sites, uint64_t hash)
{
    for (uint32_t i = 0; i < sites->modules; i++)
        if (pm_hash_text(0, sites->module[i], PM_PATH - 1) == hash)
            return sites->module[i];
    return NULL;
}

static json_t *render_sites(const struct pm_summary_sites *sites, struct pm_namer *namer)
{
    int64_t deadline = pm_clock_ns(CLOCK_MONOTONIC) + NAMING_NS;
    json_t *rows = json_array();

    for (uint32_t i = 0; i < sites->sites; i++) {
        const struct pm_site_sum *site = &sites->site[i];
        const char *path = module_path(sites, site->module);
        json_t *row = json_pack("{ss so so so si}", "call", pm_call_name((int)site->call), "module",
                                pm_value_text(path ? basename(path) : "", PM_PATH), "offset",
                                pm_value_count(site->offset), "ranks", pm_value_count(site->ranks),
                                "index", (int)i);
        json_array_append_new(rows, with_figures(row, &site->sum));
    }
    pm_json_sort(rows, by_time_and_offset);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        const struct pm_site_sum *site = &sites->site[(int)pm_json_number(row, "index")];
        json_object_del(row, "index");
        pm_namer_describe(pm_clock_ns(CLOCK_MONOTONIC) < deadline ? namer : NULL,
                          module_path(sites, site->module), site->offset, row);
    }
    return rows;
}

static json_t *render_sizes(const struct pm_summary_totals *totals)
{
    static const char *const kinds[PM_TRAFFIC_KINDS] = {"point_to_point", "collective", "one_sided",
                                                        "io"};
    json_t *rows = json_array();

    for (int kind = 0; kind < PM_TRAFFIC_KINDS; kind++) {
        for (int bin = 0; bin < PM_SIZE_BINS; bin++) {
            uint64_t limit = UINT64_C(1) << bin, count = totals->sizes[kind][bin];
            if (count)
                json_array_append_new(rows, json_pack("{ss so so so}", "kind", kinds[kind],
                                                      "min_bytes", pm_value_count(limit / 2),
                                                      "max_bytes", pm_value_count(limit - 1),
                                                      "count", pm_value_count(count)));
        }
    }
    return rows;
}

void pm_render_calls(json_t *report, const struct pm_summary *summary, struct pm_namer *namer)
{
    json_object_set_new(report, "calls", render_calls(summary));
    json_object_set_new(report, "sites", render_sites(&summary->sites, namer));
    json_object_set_new(report, "message_sizes", render_sizes(&summary->totals));
}
