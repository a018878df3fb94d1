#include "reporter/report/box.h"

#include <math.h>
#include <stdint.h>

#include "reporter/report/describe.h"
#include "reporter/report/report.h"
#include "reporter/report/standing.h"
#include "reporter/report/tree.h"

enum { TOP_CALLS = 3, STANDING_LINES = 4, JOB_REGIONS = 12 };
enum { HEIGHT = 26 }; /* past this, findings after the first shrink to their titles */

struct box {
    struct pm_frame frame;
    const json_t *report;
    bool full;
};

/* The OpenMP metrics take the room of the empty lines. */
static void print_space(struct box *box)
{
    if (box->full || isnan(pm_report_efficiency(pm_report_global(box->report), PM_OPENMP_PARALLEL)))
        pm_frame_line(&box->frame, "%s", "");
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
            return pm_text_fit_name(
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
    pm_tree_print(&box->frame, box->report, global, box->full);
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
    pm_tree_print(&box->frame, box->report, region, box->full);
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

void pm_box_print(FILE *out, const json_t *report, enum pm_box_detail detail)
{
    struct box box = {{out, pm_text_style(out), 0}, report, detail == PM_BOX_FULL};

    print_whole_run(&box);
    print_regions(&box, detail == PM_BOX_JOB ? JOB_REGIONS : SIZE_MAX);
}
