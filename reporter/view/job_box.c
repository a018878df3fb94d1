#include "reporter/view/job_box.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "reporter/analysis/job.h"
#include "reporter/base/json.h"
#include "reporter/report/describe.h"
#include "reporter/view/findings.h"
#include "reporter/view/table.h"

enum { LABEL_WIDTH = 22, BAR_WIDTH = 24, FACT_WIDTH = PM_FRAME_INSIDE / 2, HEIGHT = 30 };
enum { NODE_ROWS = 16 };

static void open_box(struct pm_frame *frame, const json_t *account)
{
    const char *name = pm_json_text(account, "job.name");
    double tasks = pm_json_number(account, "tasks.count");
    double elapsed = pm_json_number(account, "elapsed_s");
    struct pm_phrase size =
        tasks > 0 ? pm_text_format("%s", pm_text_amount(tasks, "task").text)
        : pm_json_is_true(account, "runs_only")
            ? pm_text_format("runs only, %s", pm_text_seconds(elapsed).text)
            : pm_text_format("%s on %s, %s",
                             pm_text_amount(pm_json_number(account, "cores"), "core").text,
                             pm_text_amount(pm_json_number(account, "nodes"), "node").text,
                             pm_text_seconds(elapsed).text);

    pm_frame_open(frame,
                  pm_text_format("popmeter: %s %s%s%s", tasks > 0 ? "array" : "whole job",
                                 pm_describe_job_name(account).text, name ? ", " : "",
                                 name ? name : "")
                      .text,
                  size.text);
}

static void print_classes(struct pm_frame *frame, const json_t *account, const json_t *classes)
{
    struct pm_style style = frame->style;

    pm_frame_line(frame, "%s%-*s%10s %6s%s", pm_text_color(style, "dim"), LABEL_WIDTH, "",
                  "core-hours", "share", pm_text_color(style, ""));
    for (size_t i = 0; i < json_array_size(classes); i++) {
        const json_t *row = json_array_get(classes, i);
        double share = pm_json_number(row, "share");

        pm_frame_line(frame, "%s%10s %6s %s",
                      pm_text_pad(pm_json_text(row, "label"), LABEL_WIDTH).text,
                      pm_text_figure(pm_json_number(row, "core_hours")).text,
                      pm_text_percent(share).text, pm_text_bar(style, share, BAR_WIDTH).text);
    }
    pm_frame_line(frame, "%-*s%10s", LABEL_WIDTH, "All",
                  pm_text_figure(pm_json_number(account, "core_hours")).text);
}

static struct pm_phrase fact_at(const json_t *facts, size_t index)
{
    const json_t *fact = json_array_get(facts, index);

    return fact ? pm_text_format("%s: %s", json_string_value(json_array_get(fact, 0)),
                                 json_string_value(json_array_get(fact, 1)))
                : (struct pm_phrase){""};
}

/* Two on a line where they fit. */
static void print_facts(struct pm_frame *frame, const json_t *facts)
{
    for (size_t i = 0; i < json_array_size(facts); i++) {
        struct pm_phrase left = fact_at(facts, i), right = fact_at(facts, i + 1);

        if (pm_text_width(left.text) < FACT_WIDTH - 1 && pm_text_width(right.text) <= FACT_WIDTH) {
            pm_frame_line(frame, "%s%s", pm_text_pad(left.text, FACT_WIDTH).text,
                          pm_text_fit(right.text, FACT_WIDTH).text);
            i++;
        } else {
            pm_frame_paragraph(frame, "", "", left.text);
        }
    }
}

static void print_sbatch(struct pm_frame *frame, const json_t *options)
{
    if (!json_array_size(options))
        return;
    pm_frame_line(frame, "%s", "");
    pm_frame_paragraph(frame, "bold", "", "For the next job like this:");
    for (size_t i = 0; i < json_array_size(options); i++)
        if (json_is_string(json_array_get(options, i)))
            pm_frame_paragraph(frame, "", "#SBATCH ",
                               json_string_value(json_array_get(options, i)));
}

static void print_box(FILE *out, const json_t *account, int summed, int height)
{
    struct pm_frame frame = {out, pm_text_style(out), 0};
    const json_t *advice = json_object_get(account, "advice");
    json_t *view = pm_job_view(account);
    const json_t *notes = json_object_get(view, "notes");

    open_box(&frame, account);
    pm_frame_paragraph(&frame, "bold", "", pm_json_text_or(account, "verdict", ""));
    print_classes(&frame, account, json_object_get(view, "classes"));
    pm_frame_line(&frame, "%s", "");
    print_facts(&frame, json_object_get(view, "facts"));
    for (size_t i = 0; i < json_array_size(notes); i++)
        pm_frame_paragraph(&frame, "fair", "", json_string_value(json_array_get(notes, i)));
    if (summed)
        pm_frame_paragraph(&frame, "", "",
                           pm_text_format("This box also sums up %s without a box of %s own.",
                                          pm_text_amount(summed, "short run").text,
                                          summed == 1 ? "its" : "their")
                               .text);
    if (json_array_size(advice))
        pm_frame_line(&frame, "%s", "");
    pm_findings_print(&frame, advice, height);
    print_sbatch(&frame, json_object_get(account, "sbatch"));
    pm_frame_close(&frame);
    json_decref(view);
}

static void print_link(FILE *out, const json_t *account, const char *before)
{
    const char *url = pm_json_text(account, "url");

    if (url)
        fprintf(out, "%s%s\n", before, pm_text_fit(url, 1000).text);
}

void pm_job_print_box(FILE *out, const json_t *account, int summed)
{
    print_box(out, account, summed, HEIGHT);
    print_link(out, account, "");
}

/* Copies of the rows, each with its job's name as "shown". */
static json_t *with_names(const json_t *rows)
{
    json_t *named = json_array();

    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_copy(json_array_get(rows, i));

        json_object_set_new(row, "shown", json_string(pm_describe_job_name(row).text));
        json_array_append_new(named, row);
    }
    return named;
}

void pm_job_print_saved(FILE *out, const json_t *account)
{
    static const struct pm_column nodes[] = {{"Node", "host", PM_CELL_TEXT},
                                             {"CPU time", "cpu_s", PM_CELL_SECONDS},
                                             {"Peak memory", "peak_memory_bytes", PM_CELL_BYTES},
                                             {"Steps", "steps", PM_CELL_COUNT},
                                             {"In steps", "busy_s", PM_CELL_SECONDS},
                                             {0}};
    static const struct pm_column runs[] = {{"Step", "step", PM_CELL_TEXT},
                                            {"Program", "executable", PM_CELL_TEXT},
                                            {"Status", "status", PM_CELL_TEXT},
                                            {"Ranks", "ranks", PM_CELL_COUNT},
                                            {"Time", "elapsed_s", PM_CELL_SECONDS},
                                            {"Useful", "work_share", PM_CELL_PERCENT},
                                            {0}};
    static const struct pm_column tasks[] = {{"Task", "shown", PM_CELL_TEXT},
                                             {"State", "state", PM_CELL_TEXT},
                                             {"Time", "elapsed_s", PM_CELL_SECONDS},
                                             {"Useful", "efficiency", PM_CELL_PERCENT},
                                             {"Hours lost", "core_hours_lost", PM_CELL_FIGURE},
                                             {"Main loss", "main_loss.cause", PM_CELL_TEXT},
                                             {0}};

    print_box(out, account, 0, INT_MAX);
    pm_table_section(out, "Nodes", nodes, json_incref(json_object_get(account, "per_node")),
                     NODE_ROWS);
    pm_table_section(out, "The runs that lost the most", runs,
                     json_incref(json_object_get(account, "runs")), SIZE_MAX);
    pm_table_section(out, "The tasks that lost the most", tasks,
                     with_names(pm_json_get(account, "tasks.worst")), SIZE_MAX);
    print_link(out, account, "\n");
}

void pm_jobs_print(FILE *out, const json_t *jobs)
{
    static const struct pm_column columns[] = {{"Job", "shown", PM_CELL_FIXED},
                                               {"Name", "job.name", PM_CELL_TEXT},
                                               {"Started", "date", PM_CELL_FIXED},
                                               {"Time", "elapsed_s", PM_CELL_SECONDS},
                                               {"State", "state", PM_CELL_TEXT},
                                               {"Useful", "efficiency", PM_CELL_PERCENT},
                                               {"Hours lost", "core_hours_lost", PM_CELL_FIGURE},
                                               {0}};
    json_t *rows = with_names(jobs), *row;
    size_t index;

    pm_text_style(out);
    json_array_foreach(rows, index, row)
    {
        struct pm_word date = pm_text_date(pm_json_number(row, "started_unix_s"), PM_DATE_READABLE);

        json_object_set_new(row, "date", json_sprintf("%.16s", date.text));
        if (pm_json_is_true(row, "runs_only"))
            json_object_set_new(row, "state", json_string("runs only"));
    }
    pm_table_print(out, columns, rows, SIZE_MAX);
    json_decref(rows);
}
