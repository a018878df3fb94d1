#include "reporter/report/box.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "reporter/report/describe.h"
#include "reporter/report/frame.h"
#include "reporter/report/report.h"
#include "reporter/report/standing.h"

enum { LABEL_WIDTH = 25, BAR_WIDTH = 30, TOP_CALLS = 3, STANDING_LINES = 4, JOB_REGIONS = 12 };
enum { HEIGHT = 26 }; /* past this, findings after the first shrink to their titles */

struct box {
    struct pm_frame frame;
    const json_t *report;
    bool full;
};

/* Without OpenMP, "MPI" would only repeat the root, and on one node the parts of the load balance
 * would only repeat that. */
static bool is_shown(const struct box *box, const json_t *region, enum pm_metric metric)
{
    bool whole_run = region == pm_report_global(box->report);
    int parent = pm_metric_table[metric].parent;

    if (box->full && whole_run)
        return true;
    if (metric == PM_MPI_PARALLEL || metric == PM_OPENMP_PARALLEL || parent == PM_OPENMP_PARALLEL)
        return !isnan(pm_report_efficiency(region, PM_OPENMP_PARALLEL));
    if (parent == PM_LOAD_BALANCE)
        return pm_json_number(box->report, "nodes") > 1;
    return parent != PM_COMMUNICATION || whole_run || !isnan(pm_report_efficiency(region, metric));
}

/* The OpenMP metrics take the room of the empty lines. */
static void print_space(struct box *box)
{
    if (box->full || !is_shown(box, pm_report_global(box->report), PM_OPENMP_PARALLEL))
        pm_frame_line(&box->frame, "%s", "");
}

static int shown_parent(const struct box *box, const json_t *region, int metric)
{
    do
        metric = pm_metric_table[metric].parent;
    while (metric >= 0 && !is_shown(box, region, metric));
    return metric;
}

/* Writes the branches that lead to `metric`, and returns their end. */
static char *branches(const struct box *box, const json_t *region, int metric, bool own, char *end)
{
    static const char *const shapes[2][2][2] = {{{"   ", "|  "}, {"`- ", "|- "}},
                                                {{"   ", "│  "}, {"└─ ", "├─ "}}};
    int parent = shown_parent(box, region, metric);
    bool more = false;

    if (parent < 0)
        return end;
    for (int later = metric + 1; later < PM_METRICS; later++)
        more |= is_shown(box, region, later) && shown_parent(box, region, later) == parent;
    return stpcpy(branches(box, region, parent, false, end),
                  shapes[box->frame.style.unicode][own][more]);
}

static const char *certainty(const json_t *report, enum pm_metric metric)
{
    if (pm_metric_table[metric].parent != PM_COMMUNICATION || !pm_json_get(report, "split.exact"))
        return "";
    if (!pm_json_is_true(report, "split.exact"))
        return metric == PM_SERIALIZATION ? "  at most" : "  at least";
    return pm_json_number(report, "split.sampled") < pm_json_number(report, "split.collectives")
               ? "  estimate"
               : "  exact";
}

static void print_tree(struct box *box, const json_t *region)
{
    struct pm_style style = box->frame.style;

    for (int metric = 0; metric < PM_METRICS; metric++) {
        double value = pm_report_efficiency(region, metric);
        const char *band = pm_report_band(box->report, value);
        const char *color = pm_text_color(style, isnan(value) ? "dim" : band);
        const char *plain = pm_text_color(style, "");
        char label[128];

        if (!is_shown(box, region, metric))
            continue;
        stpcpy(branches(box, region, metric, true, label), pm_metric_table[metric].label);
        if (isnan(value))
            pm_frame_line(&box->frame, "%s%s%s%s", pm_text_pad(label, LABEL_WIDTH).text, color,
                          band, plain);
        else
            pm_frame_line(&box->frame, "%s%s %s%s %s%s%s", pm_text_pad(label, LABEL_WIDTH).text,
                          pm_text_efficiency(value).text, color,
                          pm_text_bar(style, value, BAR_WIDTH).text, band, plain,
                          certainty(box->report, metric));
    }
}

static void print_unfinished(struct box *box)
{
    const json_t *ranges = pm_json_get(box->report, "coverage.ranges");
    double covered = pm_report_covered(box->report), ranks = pm_json_number(box->report, "ranks");
    bool running = pm_json_text_is(box->report, "status", "running");
    bool all_finished = pm_json_number(box->report, "coverage.finished") == covered;
    json_t *rows = pm_standing_of(box->report);
    size_t size = json_array_size(rows), shown = size;
    char which[1200], text[1400];

    if (covered == ranks)
        snprintf(which, sizeof which, "%s", ranks == 1 ? "its one rank" : "all its ranks");
    else if (json_array_size(ranges))
        snprintf(which, sizeof which, "rank%s %s of %s", covered == 1 ? "" : "s",
                 pm_ranges_text(ranges, box->full ? 900 : 60).text, pm_text_count(ranks).text);
    else
        snprintf(which, sizeof which, "%s of its %s", pm_text_count(covered).text,
                 pm_text_amount(ranks, "rank").text);
    snprintf(text, sizeof text, "%s report covers %s.",
             running        ? "The job is still running; this"
             : all_finished ? "This partial"
                            : "The run did not finish; this partial",
             which);
    pm_frame_paragraph(&box->frame, "fair", "", text);

    if (!box->full && size > STANDING_LINES)
        shown = STANDING_LINES - 1;
    for (size_t i = 0; i < shown; i++)
        pm_frame_line(&box->frame, "  %s",
                      pm_standing_phrase(json_array_get(rows, i), PM_FRAME_INSIDE - 2).text);
    if (shown < size)
        pm_frame_line(&box->frame, "  and ranks in %zu more places", size - shown);
    json_decref(rows);
}

static void print_losses(struct box *box)
{
    const json_t *report = box->report;
    double all = pm_report_rank_seconds(report), io = pm_json_number(report, "time.io_s");
    double polling = pm_json_number(report, "time.polling_s");
    char text[256];
    int used = snprintf(text, sizeof text, "Core-hours lost: %s of %s",
                        pm_text_figure(pm_json_number(report, "core_hours_lost")).text,
                        pm_text_figure(pm_json_number(report, "core_hours")).text);

    if (io > 0)
        used += snprintf(text + used, sizeof text - used, "   MPI-IO: %s of the time",
                         pm_text_percent(io / all).text);
    if (polling > 0.005 * all)
        snprintf(text + used, sizeof text - used, "   Between polls: %s",
                 pm_text_percent(polling / all).text);
    pm_frame_paragraph(&box->frame, "", "", text);
}

static struct pm_phrase main_site(const json_t *report, const char *call, int width)
{
    const json_t *sites = json_object_get(report, "sites"), *site;
    size_t index;

    json_array_foreach(sites, index, site)
    {
        const char *function = pm_json_text(site, "function");

        if (pm_json_text_is(site, "call", call))
            return pm_text_fit(
                function && !pm_json_text(site, "file") ? function : pm_describe_site(site).text,
                width);
    }
    return (struct pm_phrase){""};
}

static void print_top_calls(struct box *box)
{
    const json_t *calls = json_object_get(box->report, "calls");
    struct pm_style style = box->frame.style;

    if (json_array_size(calls))
        pm_frame_line(&box->frame, "%s%-24s %5s %9s %8s  %s%s", pm_text_color(style, "dim"),
                      "Top calls", "share", "time", "count", "mostly at", pm_text_color(style, ""));
    for (size_t i = 0; i < TOP_CALLS && i < json_array_size(calls); i++) {
        const json_t *call = json_array_get(calls, i);
        const char *name = pm_json_text_or(call, "name", "");
        double seconds = pm_json_number(call, "time_s");

        pm_frame_line(&box->frame, "%s %5.5s %9.9s %8.8s  %s", pm_text_pad(name, 24).text,
                      pm_text_percent(seconds / pm_report_rank_seconds(box->report)).text,
                      pm_text_seconds(seconds).text,
                      pm_text_count(pm_json_number(call, "count")).text,
                      main_site(box->report, name, PM_FRAME_INSIDE - 51).text);
    }
}

static int lines_of(const char *text, int width)
{
    int lines = 0;

    for (; *text; lines++)
        pm_text_next_line(&text, width);
    return lines;
}

static void print_advice(struct box *box)
{
    const json_t *advice = json_object_get(box->report, "advice"), *finding;
    size_t index;

    json_array_foreach(advice, index, finding)
    {
        const char *evidence = pm_json_text_or(finding, "evidence", "");
        const char *step = pm_json_text_or(finding, "next_step", "");
        const char *link = pm_json_text_or(finding, "link", "");
        double cost = pm_json_number(finding, "core_hours");
        int needed = lines_of(evidence, PM_FRAME_INSIDE - 3) + lines_of(step, PM_FRAME_INSIDE - 9) +
                     lines_of(link, PM_FRAME_INSIDE - 3) + json_array_size(advice) - index + 1;
        char number[24], title[1024];

        if (!index)
            print_space(box);
        bool whole = box->full || !index || box->frame.lines + needed <= HEIGHT;
        snprintf(number, sizeof number, "%zu. ", index + 1);
        snprintf(title, sizeof title, cost > 0 ? "%s (%s core-hours)" : "%s",
                 pm_json_text_or(finding, "title", ""), pm_text_figure(cost).text);
        pm_frame_paragraph(&box->frame, "bold", number, title);
        if (whole) {
            pm_frame_paragraph(&box->frame, "", "   ", evidence);
            pm_frame_paragraph(&box->frame, "", "   Next: ", step);
            pm_frame_paragraph(&box->frame, "", "   ", link);
        }
    }
}

static void print_whole_run(struct box *box)
{
    const json_t *report = box->report, *global = pm_report_global(report);
    const char *executable = pm_json_text(report, "executable");
    struct pm_phrase job = pm_describe_job(report, false);
    char left[512], right[2200];

    snprintf(left, sizeof left, "popmeter%s%s%s%s", executable ? ": " : "",
             pm_text_fit(executable ? executable : "", *job.text ? 14 : 28).text,
             *job.text ? ", " : "", job.text);
    snprintf(right, sizeof right, "%s, %s", pm_describe_size(report).text,
             pm_text_seconds(pm_json_number(global, "elapsed_s")).text);
    pm_frame_open(&box->frame, left, right);
    pm_frame_paragraph(&box->frame, "bold", "", pm_json_text_or(report, "verdict", ""));
    if (!pm_json_text_is(report, "status", "complete"))
        print_unfinished(box);
    print_space(box);
    print_tree(box, global);
    print_space(box);
    print_losses(box);
    print_top_calls(box);
    print_advice(box);
    pm_frame_paragraph(&box->frame, "dim", "", pm_describe_dropped(report).text);
    pm_frame_close(&box->frame);
}

static void print_region(struct box *box, const json_t *region)
{
    char title[1200], facts[256];

    snprintf(title, sizeof title, "Region %s", pm_json_text_or(region, "name", ""));
    pm_frame_open(&box->frame, title, "");
    if (pm_text_width(title) > PM_FRAME_INSIDE - 3 && box->full)
        pm_frame_paragraph(&box->frame, "", "Name: ", pm_json_text_or(region, "name", ""));
    snprintf(facts, sizeof facts, "%s, %s on %s of %s, %s core-hours lost",
             pm_text_seconds(pm_json_number(region, "elapsed_s")).text,
             pm_text_amount(pm_json_number(region, "instances"), "instance").text,
             pm_text_count(pm_json_number(region, "ranks")).text,
             pm_text_amount(pm_report_covered(box->report), "rank").text,
             pm_text_figure(pm_json_number(region, "core_hours_lost")).text);
    pm_frame_paragraph(&box->frame, "", "", facts);
    print_tree(box, region);
    if (pm_json_is_true(region, "open") && !pm_json_text_is(box->report, "status", "running"))
        pm_frame_paragraph(&box->frame, "fair", "", "It was still open at the end of the run.");
    if (pm_json_is_true(region, "misused"))
        pm_frame_paragraph(&box->frame, "fair", "", "An end without a begin was ignored.");
    pm_frame_close(&box->frame);
}

static int by_elapsed(const void *a, const void *b)
{
    return pm_json_compare_down(a, b, "elapsed_s", "name");
}

static void print_regions(struct box *box, size_t limit)
{
    json_t *regions = json_copy(json_object_get(box->report, "regions"));

    json_array_remove(regions, 0);
    pm_json_sort(regions, by_elapsed);
    for (size_t i = 0; i < limit && i < json_array_size(regions); i++)
        print_region(box, json_array_get(regions, i));
    if (json_array_size(regions) > limit)
        fprintf(box->frame.out, "%s more: popmeter report shows them all.\n",
                pm_text_amount(json_array_size(regions) - limit, "shorter region").text);
    json_decref(regions);
}

void pm_box_print_link(FILE *out, const json_t *report)
{
    const char *url = pm_json_text(report, "url");

    /* Outside the frame and on one line, so that it can be clicked or copied. */
    if (url)
        fprintf(out, "%s\n", pm_text_fit(url, 1000).text);
}

void pm_box_print(FILE *out, const json_t *report, enum pm_box_detail detail)
{
    char *text = NULL;
    size_t size = 0;
    /* One write, so that other processes' output cannot land inside the box. */
    FILE *memory = open_memstream(&text, &size);
    struct box box = {
        {memory ? memory : out, pm_text_style(out), 0}, report, detail == PM_BOX_FULL};

    print_whole_run(&box);
    print_regions(&box, detail == PM_BOX_JOB ? JOB_REGIONS : SIZE_MAX);
    if (detail != PM_BOX_FULL)
        pm_box_print_link(box.frame.out, report);
    if (memory && fclose(memory) == 0)
        fwrite(text, 1, size, out);
    free(text);
}

void pm_report_print_box(FILE *out, const json_t *report)
{
    pm_box_print(out, report, PM_BOX_JOB);
}
