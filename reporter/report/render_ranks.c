/* What a report says of single ranks and nodes, or past their limits of groups of them. */
#include <math.h>
#include <stdlib.h>

#include "lib/model/calls.h"
#include "reporter/base/json.h"
#include "reporter/base/values.h"
#include "reporter/report/outside.h"
#include "reporter/report/render.h"

const char *const pm_rank_state_keys[] = {"finished", "running", "ended"};

static json_t *host_of(const struct pm_summary_totals *totals, int first_rank)
{
    for (uint32_t i = 0; i < totals->node_rows; i++)
        if (totals->node_row[i].first_rank == first_rank)
            return PM_VALUE_TEXT(totals->node_row[i].host);
    return json_null();
}

static json_t *render_row(const struct pm_summary *summary, int index)
{
    const struct pm_rank_row *row = &summary->rows[index];
    int count = row->useful.ranks, first = pm_rank_row_start(index, summary->totals.run.world_size);
    json_t *out =
        json_pack("{si si so so so so}", "rank", count == 1 ? row->useful.max_rank : first, "count",
                  count, "host", count == 1 ? host_of(&summary->totals, row->node) : json_null(),
                  "useful_s", pm_value_seconds(row->useful.sum / count), "mpi_s",
                  pm_value_seconds(row->mpi / count), "io_s", pm_value_seconds(row->io / count));

    pm_outside_set(out, &row->outside, count);
    if (count > 1) {
        json_object_set_new(out, "useful_min_s", pm_value_seconds(row->useful.min));
        json_object_set_new(out, "useful_max_s", pm_value_seconds(row->useful.max));
        return out;
    }
    bool inside = row->call >= 0;
    json_object_set_new(out, "state", json_string(pm_rank_state_keys[row->state]));
    json_object_set_new(out, "call", inside ? json_string(pm_call_name(row->call)) : json_null());
    json_object_set_new(out, "call_s", pm_value_seconds(inside ? row->call_time : NAN));
    json_object_set_new(out, "threads", json_integer(row->threads ? row->threads : 1));
    json_object_set_new(out, "cpus", PM_VALUE_TEXT(row->cpus));
    return out;
}

static int ascending(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

/* To within half a bin, which is at most 1/4,000 of the run. */
static double binned_value(const struct pm_summary_totals *totals, int64_t place)
{
    int bin = 0;

    while (bin < PM_QUANTILE_BINS - 1 && (place -= totals->quantile_bins[bin]) >= 0)
        bin++;
    double middle = (bin + 0.5) / PM_QUANTILE_BINS * pm_quantile_span(totals->longest);
    return fmin(fmax(middle, totals->global.useful.min), totals->global.useful.max);
}

static json_t *render_quantiles(const struct pm_summary *summary)
{
    static const struct {
        const char *key;
        double share;
    } inner[] = {{"p5", 0.05}, {"p25", 0.25}, {"p50", 0.5}, {"p75", 0.75}, {"p95", 0.95}};
    const struct pm_spread *useful = &summary->totals.global.useful;
    json_t *quantiles = json_pack("{so}", "p0", pm_value_seconds(useful->min));
    double values[PM_RANK_ROWS] = {0};
    int count = 0;

    for (int i = 0; i < PM_RANK_ROWS; i++)
        if (summary->rows[i].useful.ranks == 1)
            values[count++] = summary->rows[i].useful.sum;
    qsort(values, count, sizeof *values, ascending);
    for (size_t i = 0; i < sizeof inner / sizeof *inner; i++) {
        int64_t place = llround(inner[i].share * (useful->ranks - 1));
        double value =
            count == useful->ranks ? values[place] : binned_value(&summary->totals, place);
        json_object_set_new(quantiles, inner[i].key, pm_value_seconds(value));
    }
    json_object_set_new(quantiles, "p100", pm_value_seconds(useful->max));
    return quantiles;
}

static json_t *render_outliers(const struct pm_outlier *list, int count)
{
    json_t *rows = json_array();

    for (int i = 0; i < count; i++) {
        json_array_append_new(rows, json_pack("{si so so so}", "rank", list[i].rank, "host",
                                              PM_VALUE_TEXT(list[i].host), "useful_s",
                                              pm_value_seconds(list[i].useful), "mpi_s",
                                              pm_value_seconds(list[i].mpi)));
        pm_outside_set(json_array_get(rows, i), &list[i].outside, 1);
    }
    return rows;
}

static json_t *render_nodes(const struct pm_summary_totals *totals)
{
    json_t *rows = json_array();

    for (uint32_t i = 0; i < totals->node_rows; i++) {
        const struct pm_node_row *node = &totals->node_row[i];
        json_array_append_new(
            rows,
            json_pack("{so si si si so so so so}", "host", PM_VALUE_TEXT(node->host), "count",
                      node->nodes, "first_rank", node->first_rank, "ranks", node->ranks, "useful_s",
                      pm_value_seconds(node->useful / node->ranks), "mpi_s",
                      pm_value_seconds(node->mpi / node->ranks), "cpus", PM_VALUE_TEXT(node->cpus),
                      "allowed_cpus", PM_VALUE_TEXT(node->allowed)));
        pm_outside_set(json_array_get(rows, i), &node->outside, node->ranks);
    }
    return rows;
}

static json_t *render_peers(const struct pm_summary *summary)
{
    if (summary->totals.run.world_size > PM_RANK_ROWS)
        return json_null();
    json_t *links = json_array();
    for (int from = 0; from < summary->totals.run.world_size; from++) {
        for (int i = 0; i < PM_LINKS && summary->links[from][i].to; i++) {
            const struct pm_link *link = &summary->links[from][i];
            json_array_append_new(links, json_pack("[iioo]", from, (int)link->to - 1,
                                                   pm_value_count(link->bytes),
                                                   pm_value_count(link->messages)));
        }
    }
    return json_pack("{so so}", "bytes", pm_value_count(summary->totals.sent_bytes), "links",
                     links);
}

void pm_render_ranks(json_t *report, const struct pm_summary *summary)
{
    const struct pm_summary_totals *totals = &summary->totals;
    json_t *rows = json_array();

    for (int i = 0; i < PM_RANK_ROWS; i++)
        if (summary->rows[i].useful.ranks)
            json_array_append_new(rows, render_row(summary, i));
    json_object_set_new(report, "per_rank", rows);
    json_object_set_new(report, "useful_quantiles_s", render_quantiles(summary));
    json_object_set_new(report, "slowest", render_outliers(totals->slowest, totals->outliers));
    json_object_set_new(report, "fastest", render_outliers(totals->fastest, totals->outliers));
    json_object_set_new(report, "per_node", render_nodes(totals));
    json_object_set_new(report, "peers", render_peers(summary));
}
