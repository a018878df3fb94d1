/* The sections of the full report that show how ranks, nodes and phases differ. */
#include <math.h>

#include "reporter/base/text.h"
#include "reporter/report/outside.h"
#include "reporter/report/report.h"
#include "reporter/view/sections.h"
#include "reporter/view/table.h"

enum { BAR_WIDTH = 16, TIME_ROWS = 16 };

/* The threads' waiting is measured for the whole run, so each row gets the same share of it. NAN
 * without OpenMP. */
static double threads_busy(const json_t *report)
{
    return pm_report_efficiency(pm_report_global(report), PM_OPENMP_PARALLEL);
}

/* Copies of the rows at `key`, each with a bar of its useful time. Only groups keep a "count". */
static json_t *with_bars(FILE *out, const json_t *report, const char *key)
{
    const json_t *rows = json_object_get(report, key);
    struct pm_style style = pm_text_style(out);
    double elapsed = pm_json_number(pm_report_global(report), "elapsed_s");
    json_t *copies = json_array(), *row;
    size_t index;

    json_array_foreach(rows, index, row)
    {
        json_t *copy = json_copy(row);
        double computing = pm_outside_work(row, pm_json_number(row, "useful_s"));
        double work = computing * fmin(1, threads_busy(report)), share = work / elapsed;

        pm_json_set(copy, "computing_s", pm_json_real(computing));
        if (!isnan(threads_busy(report)))
            pm_json_set(copy, "threads_waiting_s", pm_json_real(computing - work));
        pm_json_set(copy, "work_s", pm_json_real(work));
        pm_json_set(copy, "bar", json_string(pm_text_bar(style, share, BAR_WIDTH).text));
        if (!(pm_json_number(row, "count") > 1))
            json_object_del(copy, "count");
        if (!(pm_json_number(report, "time.io_s") > 0))
            json_object_del(copy, "io_s");
        json_array_append_new(copies, copy);
    }
    return copies;
}

static void print_quantiles(FILE *out, const json_t *report)
{
    static const struct pm_column columns[] = {
        {"Least", "p0", PM_CELL_SECONDS},  {"5%", "p5", PM_CELL_SECONDS},
        {"25%", "p25", PM_CELL_SECONDS},   {"Median", "p50", PM_CELL_SECONDS},
        {"75%", "p75", PM_CELL_SECONDS},   {"95%", "p95", PM_CELL_SECONDS},
        {"Most", "p100", PM_CELL_SECONDS}, {0}};
    json_t *quantiles = json_object_get(report, "useful_quantiles_s");

    if (json_object_size(quantiles))
        pm_table_section(out, "Spread of the time outside MPI over ranks", columns,
                         json_pack("[O]", quantiles), 1);
}

/* Left out if no rank has lost a hundredth of the run outside MPI. */
static void print_outside(FILE *out, const json_t *report)
{
    static const struct pm_column columns[] = {
        {"Rank", "rank", PM_CELL_INTEGER},
        {"Computing", "computing_s", PM_CELL_SECONDS},
        {"Sleep", "sleep_s", PM_CELL_SECONDS},
        {"No core", "outside_mpi.runnable_s", PM_CELL_SECONDS},
        {"File I/O", "file_io_s", PM_CELL_SECONDS},
        {"Bytes", "outside_mpi.file_bytes", PM_CELL_BYTES},
        {"Calls", "outside_mpi.file_calls", PM_CELL_COUNT},
        {"Kernel", "outside_mpi.kernel_s", PM_CELL_SECONDS},
        {0}};
    json_t *rows = with_bars(out, report, "per_rank"), *row;
    double most = 0;
    size_t index;

    json_array_foreach(rows, index, row)
    {
        most = fmax(most, pm_json_number(row, "useful_s") - pm_json_number(row, "computing_s"));
        pm_json_set(row, "sleep_s", pm_json_real(pm_outside_sleep(row)));
        pm_json_set(row, "file_io_s", pm_json_real(pm_outside_file_io(row)));
    }
    if (!(most > pm_json_number(pm_report_global(report), "elapsed_s") / 100))
        json_array_clear(rows);
    pm_table_section(out, "Ranks outside MPI", columns, rows, SIZE_MAX);
}

void pm_section_ranks(FILE *out, const json_t *report)
{
    static const struct pm_column columns[] = {
        {"Rank", "rank", PM_CELL_INTEGER},
        {"Ranks", "count", PM_CELL_COUNT},
        {"Host", "host", PM_CELL_TEXT},
        {"Useful", "work_s", PM_CELL_SECONDS},
        {"Threads idle", "threads_waiting_s", PM_CELL_SECONDS},
        {"MPI", "mpi_s", PM_CELL_SECONDS},
        {"MPI-IO", "io_s", PM_CELL_SECONDS},
        {"Useful share", "bar", PM_CELL_FIXED},
        {"CPUs", "cpus", PM_CELL_TEXT},
        {0}};
    /* A quarter of the ranks at most, or a small run would have all its ranks listed again. */
    size_t outliers = fmin(8, ceil(pm_report_covered(report) / 4));
    const char *const ends[][2] = {{"Slowest ranks, with the most time outside MPI", "slowest"},
                                   {"Fastest ranks, with the least time outside MPI", "fastest"}};

    pm_table_section(out, "Ranks", columns, with_bars(out, report, "per_rank"), SIZE_MAX);
    print_outside(out, report);
    if (pm_report_covered(report) > 4)
        print_quantiles(out, report);
    for (int i = 0; i < 2 && pm_report_covered(report) > 1; i++) {
        json_t *rows = with_bars(out, report, ends[i][1]);

        pm_json_truncate(rows, outliers);
        pm_table_section(out, ends[i][0], columns, rows, SIZE_MAX);
    }
}

void pm_section_nodes(FILE *out, const json_t *report)
{
    static const struct pm_column columns[] = {
        {"Host", "host", PM_CELL_TEXT},    {"Nodes", "count", PM_CELL_COUNT},
        {"Ranks", "ranks", PM_CELL_COUNT}, {"Useful", "work_s", PM_CELL_SECONDS},
        {"MPI", "mpi_s", PM_CELL_SECONDS}, {"Useful share", "bar", PM_CELL_FIXED},
        {"CPUs", "cpus", PM_CELL_TEXT},    {0}};

    if (pm_json_number(report, "nodes") > 1)
        pm_table_section(out, "Nodes, as means of their ranks", columns,
                         with_bars(out, report, "per_node"), SIZE_MAX);
}

/* Joins the bins from `first` to before `end`, each metric as the ratio of its sums. */
static json_t *time_row(FILE *out, const json_t *report, size_t first, size_t end)
{
    const json_t *timeline = json_object_get(report, "timeline");
    double width = pm_json_number(timeline, "bin_s"), metrics[PM_METRICS];
    struct pm_metric_inputs in = pm_basic_inputs((end - first) * width, 0, 0);
    double stalled = 0;

    for (size_t i = first; i < end; i++) {
        const json_t *bin = json_array_get(json_object_get(timeline, "bins"), i);

        in.useful_mean += pm_json_number(bin, "useful_mean_s");
        in.useful_max += pm_json_number(bin, "useful_max_s");
        stalled += pm_json_number(bin, "stalled_mean_s");
    }
    in.outside.of[PM_OUTSIDE_COMPUTING] = in.useful_mean - stalled;
    pm_metrics_compute(&in, metrics);
    return json_pack("{so so so so so ss}", "from", pm_json_real(first * width),
                     isnan(threads_busy(report)) ? "parallel" : "mpi_parallel",
                     pm_json_real(metrics[PM_PARALLEL]), "load_balance",
                     pm_json_real(metrics[PM_LOAD_BALANCE]), "communication",
                     pm_json_real(metrics[PM_COMMUNICATION]), "computing",
                     pm_json_real(metrics[PM_COMPUTING]), "bar",
                     pm_text_bar(pm_text_style(out),
                                 metrics[PM_PARALLEL] * fmin(1, metrics[PM_COMPUTING]) *
                                     fmin(1, threads_busy(report)),
                                 BAR_WIDTH)
                         .text);
}

void pm_section_timeline(FILE *out, const json_t *report)
{
    static const struct pm_column columns[] = {
        {"From", "from", PM_CELL_SECONDS},
        {"Useful share", "bar", PM_CELL_FIXED},
        {"Parallel", "parallel", PM_CELL_EFFICIENCY},
        {"MPI", "mpi_parallel", PM_CELL_EFFICIENCY},
        {"Load balance", "load_balance", PM_CELL_EFFICIENCY},
        {"Communication", "communication", PM_CELL_EFFICIENCY},
        {"Computing", "computing", PM_CELL_EFFICIENCY},
        {0}};
    const json_t *timeline = json_object_get(report, "timeline");
    size_t bins = json_array_size(json_object_get(timeline, "bins"));
    size_t step = (bins + TIME_ROWS - 1) / TIME_ROWS;
    json_t *rows = json_array();

    for (size_t i = 0; i < bins; i += step)
        json_array_append_new(rows, time_row(out, report, i, i + step < bins ? i + step : bins));
    pm_table_section(out, "Efficiency over time", columns, rows, SIZE_MAX);
}
