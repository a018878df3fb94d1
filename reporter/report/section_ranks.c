/* The sections of the full report that show how ranks, nodes and phases differ. */
#include <math.h>

#include "reporter/report/report.h"
#include "reporter/report/sections.h"
#include "reporter/report/table.h"
#include "reporter/report/text.h"

enum { BAR_WIDTH = 16, TIME_ROWS = 16 };

/* A copy of `rows`, each with a bar of its useful time and, if it is a group, its span. */
static json_t *with_bars(FILE *out, const json_t *report, const json_t *rows)
{
    struct pm_style style = pm_text_style(out);
    double elapsed = pm_json_number(pm_report_global(report), "elapsed_s");
    json_t *copies = json_array(), *row;
    size_t index;

    json_array_foreach(rows, index, row)
    {
        json_t *copy = json_copy(row);
        double share = pm_json_number(row, "useful_s") / elapsed;

        pm_json_set(copy, "bar", json_string(pm_text_bar(style, share, BAR_WIDTH).text));
        if (!(pm_json_number(row, "count") > 1))
            json_object_del(copy, "count");
        if (!(pm_json_number(report, "time.io_s") > 0))
            json_object_del(copy, "io_s");
        json_array_append_new(copies, copy);
    }
    return copies;
}

static void print_with_bars(FILE *out, const json_t *report, const char *title, const char *key,
                            const struct pm_column *columns)
{
    json_t *rows = with_bars(out, report, json_object_get(report, key));

    if (json_array_size(rows))
        pm_table_heading(out, title);
    pm_table_print(out, columns, rows, SIZE_MAX);
    json_decref(rows);
}

static void print_quantiles(FILE *out, const json_t *report)
{
    static const struct pm_column columns[] = {
        {"Least", "p0", PM_CELL_SECONDS},  {"5%", "p5", PM_CELL_SECONDS},
        {"25%", "p25", PM_CELL_SECONDS},   {"Median", "p50", PM_CELL_SECONDS},
        {"75%", "p75", PM_CELL_SECONDS},   {"95%", "p95", PM_CELL_SECONDS},
        {"Most", "p100", PM_CELL_SECONDS}, {0}};
    json_t *quantiles = json_object_get(report, "useful_quantiles_s");

    if (!json_object_size(quantiles))
        return;

    json_t *rows = json_pack("[O]", quantiles);
    pm_table_heading(out, "Spread of useful time over ranks");
    pm_table_print(out, columns, rows, 1);
    json_decref(rows);
}

void pm_section_ranks(FILE *out, const json_t *report)
{
    static const struct pm_column columns[] = {{"Rank", "rank", PM_CELL_INTEGER},
                                               {"Ranks", "count", PM_CELL_COUNT},
                                               {"Host", "host", PM_CELL_TEXT},
                                               {"Useful", "useful_s", PM_CELL_SECONDS},
                                               {"MPI", "mpi_s", PM_CELL_SECONDS},
                                               {"MPI-IO", "io_s", PM_CELL_SECONDS},
                                               {"Useful share", "bar", PM_CELL_FIXED},
                                               {"CPUs", "cpus", PM_CELL_TEXT},
                                               {0}};
    /* Of a few ranks, the ends of the list would be the whole list again. */
    size_t outliers = fmin(8, ceil(pm_report_covered(report) / 4));
    const char *const ends[][2] = {{"Slowest ranks, with the most useful time", "slowest"},
                                   {"Fastest ranks, with the least useful time", "fastest"}};

    print_with_bars(out, report, "Ranks", "per_rank", columns);
    if (pm_report_covered(report) > 4)
        print_quantiles(out, report);
    for (int i = 0; i < 2 && pm_report_covered(report) > 1; i++) {
        json_t *rows = with_bars(out, report, json_object_get(report, ends[i][1]));

        pm_json_truncate(rows, outliers);
        if (json_array_size(rows))
            pm_table_heading(out, ends[i][0]);
        pm_table_print(out, columns, rows, SIZE_MAX);
        json_decref(rows);
    }
}

void pm_section_nodes(FILE *out, const json_t *report)
{
    static const struct pm_column columns[] = {
        {"Host", "host", PM_CELL_TEXT},    {"Nodes", "count", PM_CELL_COUNT},
        {"Ranks", "ranks", PM_CELL_COUNT}, {"Useful", "useful_s", PM_CELL_SECONDS},
        {"MPI", "mpi_s", PM_CELL_SECONDS}, {"Useful share", "bar", PM_CELL_FIXED},
        {"CPUs", "cpus", PM_CELL_TEXT},    {0}};

    if (pm_json_number(report, "nodes") > 1)
        print_with_bars(out, report, "Nodes, as means of their ranks", "per_node", columns);
}

/* Joins the bins from `first` to before `end`, each metric as the ratio of its sums. */
static json_t *time_row(FILE *out, const json_t *timeline, size_t first, size_t end)
{
    double width = pm_json_number(timeline, "bin_s"), metrics[PM_METRICS];
    struct pm_metric_inputs in = {(end - first) * width, 0, 0, NAN, NAN, NAN, NAN};

    for (size_t i = first; i < end; i++) {
        const json_t *bin = json_array_get(json_object_get(timeline, "bins"), i);

        in.useful_mean += pm_json_number(bin, "useful_mean_s");
        in.useful_max += pm_json_number(bin, "useful_max_s");
    }
    pm_metrics_compute(&in, metrics);
    return json_pack("{so so so so ss}", "from", pm_json_real(first * width), "parallel",
                     pm_json_real(metrics[PM_PARALLEL]), "load_balance",
                     pm_json_real(metrics[PM_LOAD_BALANCE]), "communication",
                     pm_json_real(metrics[PM_COMMUNICATION]), "bar",
                     pm_text_bar(pm_text_style(out), metrics[PM_PARALLEL], 25).text);
}

void pm_section_timeline(FILE *out, const json_t *report)
{
    static const struct pm_column columns[] = {
        {"From", "from", PM_CELL_SECONDS},
        {"Parallel", "parallel", PM_CELL_EFFICIENCY},
        {"", "bar", PM_CELL_FIXED},
        {"Load balance", "load_balance", PM_CELL_EFFICIENCY},
        {"Communication", "communication", PM_CELL_EFFICIENCY},
        {0}};
    const json_t *timeline = json_object_get(report, "timeline");
    size_t bins = json_array_size(json_object_get(timeline, "bins"));
    size_t step = (bins + TIME_ROWS - 1) / TIME_ROWS;

    if (!bins)
        return;

    json_t *rows = json_array();
    for (size_t i = 0; i < bins; i += step)
        json_array_append_new(rows, time_row(out, timeline, i, i + step < bins ? i + step : bins));
    pm_table_heading(out, "MPI efficiency over time");
    pm_table_print(out, columns, rows, SIZE_MAX);
    json_decref(rows);
}
