#include "reporter/view/box.h"

#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

#include "reporter/analysis/calls.h"
#include "reporter/analysis/rating.h"
#include "reporter/analysis/words.h"
#include "reporter/report/describe.h"
#include "reporter/view/findings.h"
#include "reporter/view/standing.h"

enum { TOP_CALLS = 3, STANDING_LINES = 4, JOB_REGIONS = 12, LABEL_WIDTH = 25, BAR_WIDTH = 18 };
enum { FEW_ROWS = 7, CAUSE_WIDTH = 17 };
enum { HEIGHT = 26 }; /* past this, findings after the first shrink to their titles */

#define NOTABLE_WAIT 0.01

struct box {
    struct pm_frame frame;
    const json_t *report;
    bool full;
};

/* An empty line, which a short box does without when its tree is tall. */
static void print_space(struct box *box)
{
    if (box->full ||
        pm_tree_of(box->report, pm_report_global(box->report), false).count <= FEW_ROWS)
        pm_frame_line(&box->frame, "%s", "");
}

/* The label of a row, after the lines that lead to it from its ancestors. */
static struct pm_phrase tree_label(const struct pm_tree *tree, int index, bool unicode)
{
    static const char *const shapes[2][2][2] = {{{"   ", "|  "}, {"`- ", "|- "}},
                                                {{"   ", "│  "}, {"└─ ", "├─ "}}};
    const struct pm_tree_row *row = &tree->rows[index], *last = &tree->rows[tree->count - 1];
    struct pm_phrase label;
    char *end = label.text;

    for (int depth = 1; depth <= row->depth; depth++) {
        const struct pm_tree_row *next = row + 1;

        /* A line goes on downward if another row of its depth follows under the same parent. */
        while (next <= last && next->depth > depth)
            next++;
        end =
            stpcpy(end, shapes[unicode][depth == row->depth][next <= last && next->depth == depth]);
    }
    stpcpy(end, row->metric->label);
    return pm_text_pad(label.text, LABEL_WIDTH);
}

static bool is_range(const struct pm_tree_row *row)
{
    return strcmp(pm_text_efficiency(row->least).text, pm_text_efficiency(row->most).text) != 0;
}

/* How sure the figure is, and the main loss. A row with the first is itself named for that loss. */
static struct pm_phrase remark(const struct pm_tree_row *row, struct pm_style style)
{
    const char *sureness =
        row->certainty && strncmp(row->certainty, "at ", 3) != 0 ? row->certainty : "";

    if (!row->main_loss)
        return pm_text_format("%s", sureness);
    return pm_text_format("%s%s%s%s %s%s", sureness, *sureness ? " " : "",
                          pm_text_color(style, "bold"), style.unicode ? "←" : "<",
                          *sureness ? "main loss" : pm_text_fit(row->main_loss, CAUSE_WIDTH).text,
                          pm_text_color(style, ""));
}

static void print_tree(struct box *box, const json_t *region, bool every_metric)
{
    struct pm_tree tree = pm_tree_of(box->report, region, every_metric);
    struct pm_style style = box->frame.style;

    for (int i = 0; i < tree.count; i++) {
        const struct pm_tree_row *row = &tree.rows[i];
        struct pm_phrase label = tree_label(&tree, i, style.unicode);

        if (isnan(row->value))
            pm_frame_line(&box->frame, "%s%snot measured%s", label.text,
                          pm_text_color(style, "dim"), pm_text_color(style, ""));
        else
            pm_frame_line(
                &box->frame, "%s%s %s%s %-4s%s  %s", label.text,
                pm_text_efficiency(row->least).text, pm_text_color(style, row->band),
                is_range(row)
                    ? pm_text_pad(pm_text_format("to %s", pm_text_efficiency(row->most).text).text,
                                  BAR_WIDTH)
                          .text
                    : pm_text_bar(style, row->value, BAR_WIDTH).text,
                row->band ? row->band : "", pm_text_color(style, ""), remark(row, style).text);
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
    struct pm_phrase which;

    if (pm_report_covers_all(box->report))
        which = pm_text_format("%s", ranks == 1 ? "its one rank" : "all its ranks");
    else if (json_array_size(ranges))
        which = pm_text_format("rank%s %s of %s", covered == 1 ? "" : "s",
                               pm_ranges_text(ranges, box->full ? 900 : 60).text,
                               pm_text_count(ranks).text);
    else
        which = pm_text_format("%s of its %s", pm_text_count(covered).text,
                               pm_text_amount(ranks, "rank").text);
    const char *lead = running        ? "The job is still running; this"
                       : all_finished ? "This partial"
                                      : "The run did not finish; this partial";
    pm_frame_paragraph(&box->frame, "fair", "",
                       pm_text_format("%s report covers %s.", lead, which.text).text);

    if (!box->full && size > STANDING_LINES)
        shown = STANDING_LINES - 1;
    for (size_t i = 0; i < shown; i++) {
        const json_t *row = json_array_get(rows, i);
        struct pm_phrase line = pm_standing_phrase(row, PM_FRAME_INSIDE - 2);
        struct pm_phrase place = pm_calls_standing(box->report, pm_json_text(row, "call"));

        pm_frame_paragraph(
            &box->frame, "", "  ",
            pm_text_format("%s%s%s", line.text, *place.text ? "," : "", place.text).text);
    }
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
    const json_t *site = pm_calls_site(report, call);
    const char *function = pm_json_text(site, "function");

    return pm_text_fit_name(
        function && !pm_json_text(site, "file") ? function : pm_describe_site(site).text, width);
}

/* The calls by time. The wait at the end is one of them if it matters. */
static json_t *top_calls(const json_t *report)
{
    json_t *calls = json_array();
    double wait = pm_json_number(report, "time.finalize_wait_s");
    size_t at = 0;

    json_array_extend(calls, json_object_get(report, "calls"));
    while (pm_json_number(json_array_get(calls, at), "time_s") >= wait)
        at++;
    if (wait >= NOTABLE_WAIT * pm_report_rank_seconds(report) && wait > 0)
        json_array_insert_new(calls, at,
                              json_pack("{ss sf sf}", "name", "MPI_Finalize", "time_s", wait,
                                        "count", pm_report_covered(report)));
    return calls;
}

static void print_top_calls(struct box *box)
{
    json_t *calls = top_calls(box->report);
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
                      strcmp(name, "MPI_Finalize") == 0
                          ? "waiting for the last rank"
                          : main_site(box->report, name, PM_FRAME_INSIDE - 51).text);
    }
    json_decref(calls);
}

static void print_advice(struct box *box)
{
    const json_t *advice = json_object_get(box->report, "advice");

    if (json_array_size(advice))
        print_space(box);
    pm_findings_print(&box->frame, advice, box->full ? INT_MAX : HEIGHT);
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
    print_tree(box, global, box->full);
    pm_frame_paragraph(&box->frame, "fair", "", pm_words_unclear_polls(report).text);
    pm_frame_paragraph(&box->frame, "fair", "", pm_words_unclear_threads(report).text);
    pm_frame_paragraph(&box->frame, "fair", "", pm_words_unclassified(report).text);
    print_space(box);
    print_losses(box);
    print_top_calls(box);
    print_advice(box);
    pm_frame_paragraph(&box->frame, "", "", pm_words_no_advice(report).text);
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
    print_tree(box, region, false);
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
