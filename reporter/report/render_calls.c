/* The tables of calls and message sizes. */
#include <math.h>

#include "lib/model/calls.h"
#include "reporter/base/json.h"
#include "reporter/base/values.h"
#include "reporter/report/render.h"

const char *const pm_traffic_keys[] = {"point_to_point", "collective", "one_sided", "io"};

json_t *pm_render_call_sum(json_t *row, const struct pm_call_sum *sum)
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

static json_t *render_calls(const struct pm_summary *summary)
{
    json_t *calls = json_array();

    for (int call = 0; call < PM_CALLS; call++) {
        if (!summary->totals.calls[call].count)
            continue;
        double share = operation_share(summary, call), time = summary->syncs.time[call];
        json_t *row = json_pack("{ss ss}", "name", pm_call_name(call), "kind",
                                pm_call_kind_name(pm_call_kind(call)));
        pm_render_call_sum(row, &summary->totals.calls[call]);
        json_object_set_new(row, "wait_s", pm_value_seconds(time * (1 - share)));
        json_object_set_new(row, "operation_s", pm_value_seconds(time * share));
        json_array_append_new(calls, row);
    }
    pm_json_sort(calls, by_time_and_name);
    return calls;
}

static json_t *render_sizes(const struct pm_summary_totals *totals)
{
    json_t *rows = json_array();

    for (int kind = 0; kind < PM_TRAFFIC_KINDS; kind++) {
        for (int bin = 0; bin < PM_SIZE_BINS; bin++) {
            uint64_t limit = UINT64_C(1) << bin, count = totals->sizes[kind][bin];
            if (count)
                json_array_append_new(
                    rows, json_pack("{ss so so so}", "kind", pm_traffic_keys[kind], "min_bytes",
                                    pm_value_count(limit / 2), "max_bytes",
                                    pm_value_count(limit - 1), "count", pm_value_count(count)));
        }
    }
    return rows;
}

void pm_render_calls(json_t *report, const struct pm_summary *summary)
{
    json_object_set_new(report, "calls", render_calls(summary));
    json_object_set_new(report, "message_sizes", render_sizes(&summary->totals));
}
