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
enum { NODE_ROWS = 16, GPUS_IN_BOX = 8, BINS_MAX = 32 };

static void open_box(struct pm_frame *frame, const json_t *account)
{
    const char *name = pm_json_text(account, "job.name");
    double tasks = pm_json_number(account, "tasks.count");
    double elapsed = pm_json_number(account, "elapsed_s");
    double gpus = pm_json_number(account, "gpus");
    struct pm_phrase size =
        tasks > 0 ? pm_text_format("%s", pm_text_amount(tasks, "task").text)
        : pm_json_is_true(account, "runs_only")
            ? pm_text_format("runs only, %s", pm_text_seconds(elapsed).text)
            : pm_text_format("%s%s%s on %s, %s", gpus > 0 ? pm_text_amount(gpus, "GPU").text : "",
                             gpus > 0 ? ", " : "",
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

static void open_command_box(struct pm_frame *frame, const json_t *account)
{
    pm_frame_open(
        frame,
        pm_text_format("popmeter: GPUs of %s", pm_json_text_or(account, "program", "?")).text,
        pm_text_format("%s, %s", pm_text_amount(pm_json_number(account, "gpus"), "GPU").text,
                       pm_text_seconds(pm_json_number(account, "elapsed_s")).text)
            .text);
}

/* `key` is that of the hours, in the account and in each class. */
static void print_classes(struct pm_frame *frame, const json_t *account, const json_t *classes,
                          const char *key, const char *unit)
{
    struct pm_style style = frame->style;

    if (!json_object_get(account, key))
        return;
    pm_frame_line(frame, "%s%-*s%10s %6s%s", pm_text_color(style, "dim"), LABEL_WIDTH, "", unit,
                  "share", pm_text_color(style, ""));
    for (size_t i = 0; i < json_array_size(classes); i++) {
        const json_t *row = json_array_get(classes, i);
        double share = pm_json_number(row, "share");

        pm_frame_line(frame, "%s%10s %6s %s",
                      pm_text_pad(pm_json_text(row, "label"), LABEL_WIDTH).text,
                      pm_text_figure(pm_json_number(row, key)).text, pm_text_percent(share).text,
                      pm_text_bar(style, share, BAR_WIDTH).text);
    }
    pm_frame_line(frame, "%-*s%10s", LABEL_WIDTH, "All",
                  pm_text_figure(pm_json_number(account, key)).text);
    pm_frame_line(frame, "%s", "");
}

/* How busy a GPU was over time, with a column for every `bins` of its timeline. */
static struct pm_phrase course_of(struct pm_style style, const json_t *gpu, size_t bins)
{
    const json_t *busy = json_object_get(json_object_get(gpu, "timeline"), "busy");
    struct pm_phrase course = pm_text_format("%s", busy ? "" : "not measured");

    for (size_t first = 0; first < json_array_size(busy) && first < BINS_MAX; first += bins) {
        double sum = 0, known = 0;

        for (size_t i = first; i < first + bins; i++) {
            sum += json_number_value(json_array_get(busy, i));
            known += json_is_number(json_array_get(busy, i));
        }
        course =
            pm_text_format("%s%s", course.text, known ? pm_text_level(style, sum / known) : " ");
    }
    return course;
}

/* Each of a few GPUs, with how busy it was from the start to the end. */
static void print_gpus(struct pm_frame *frame, const json_t *account)
{
    const json_t *rows = json_object_get(account, "per_gpu");

    if (json_array_size(rows) > GPUS_IN_BOX || isnan(pm_json_number(account, "gpu_efficiency")))
        return;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *gpu = json_array_get(rows, i);
        struct pm_phrase name = pm_text_format("GPU %.0f on %s", pm_json_number(gpu, "index"),
                                               pm_json_text_or(gpu, "host", "?"));

        pm_frame_line(frame, "%s %6s %s", pm_text_pad(name.text, LABEL_WIDTH + 10).text,
                      pm_text_percent(pm_json_number(gpu, "busy_share")).text,
                      course_of(frame->style, gpu, 1).text);
    }
    if (json_array_size(rows))
        pm_frame_line(frame, "%s", "");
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

    (json_object_get(account, "job") ? open_box : open_command_box)(&frame, account);
    pm_frame_paragraph(&frame, "bold", "", pm_json_text_or(account, "verdict", ""));
    int top = frame.lines;
    print_classes(&frame, account, json_object_get(view, "gpu_classes"), "gpu_hours", "GPU-hours");
    print_gpus(&frame, account);
    height +=
        height < INT_MAX ? frame.lines - top : 0; /* the GPUs take no room from the findings */
    print_classes(&frame, account, json_object_get(view, "classes"), "core_hours", "core-hours");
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

/* Copies of the rows, each with its job's name as "shown", and with "useful" and "lost", which are
 * of its GPUs if those are measured. */
static json_t *with_texts(const json_t *rows)
{
    json_t *named = json_array();

    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_copy(json_array_get(rows, i));
        bool of_gpus = pm_json_text(row, "gpu_band");
        double useful = pm_json_number(row, of_gpus ? "gpu_efficiency" : "efficiency");
        double lost = pm_json_number(row, of_gpus ? "gpu_hours_lost" : "core_hours_lost");

        json_object_update_new(
            row, json_pack("{ss ss so}", "shown", pm_describe_job_name(row).text, "useful",
                           pm_text_percent(useful).text, "lost",
                           json_sprintf("%s%s", of_gpus ? "GPU " : "", pm_text_figure(lost).text)));
        json_array_append_new(named, row);
    }
    return named;
}

static void print_gpu_table(FILE *out, const json_t *account)
{
    static const struct pm_column columns[] = {{"Node", "host", PM_CELL_TEXT},
                                               {"GPU", "index", PM_CELL_INTEGER},
                                               {"Model", "name", PM_CELL_TEXT},
                                               {"Busy", "busy_share", PM_CELL_PERCENT},
                                               {"Over time", "course", PM_CELL_FIXED},
                                               {"Processes", "processes", PM_CELL_COUNT},
                                               {"Memory", "peak_memory_bytes", PM_CELL_BYTES},
                                               {"Wh", "watt_hours", PM_CELL_FIGURE},
                                               {0}};
    json_t *rows = json_deep_copy(json_object_get(account, "per_gpu")), *row;
    struct pm_style style = pm_text_style(out);
    size_t index;

    json_array_foreach(rows, index, row)
    {
        pm_json_set(row, "course", json_string(course_of(style, row, 2).text));
        pm_json_set(row, "watt_hours", pm_json_real(pm_json_number(row, "energy_j") / 3600));
    }
    pm_table_section(out, "GPUs", columns, rows, SIZE_MAX);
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
                                             {"Useful", "useful", PM_CELL_RIGHT},
                                             {"Hours lost", "lost", PM_CELL_RIGHT},
                                             {"Main loss", "main_loss.cause", PM_CELL_TEXT},
                                             {0}};

    print_box(out, account, 0, INT_MAX);
    print_gpu_table(out, account);
    pm_table_section(out, "Nodes", nodes, json_incref(json_object_get(account, "per_node")),
                     NODE_ROWS);
    pm_table_section(out, "The runs that lost the most", runs,
                     json_incref(json_object_get(account, "runs")), SIZE_MAX);
    pm_table_section(out, "The tasks that lost the most", tasks,
                     with_texts(pm_json_get(account, "tasks.worst")), SIZE_MAX);
    print_link(out, account, "\n");
}

void pm_jobs_print(FILE *out, const json_t *jobs)
{
    static const struct pm_column columns[] = {
        {"Job", "shown", PM_CELL_FIXED},       {"Name", "job.name", PM_CELL_TEXT},
        {"Started", "date", PM_CELL_FIXED},    {"Time", "elapsed_s", PM_CELL_SECONDS},
        {"State", "state", PM_CELL_TEXT},      {"Useful", "useful", PM_CELL_RIGHT},
        {"Hours lost", "lost", PM_CELL_RIGHT}, {0}};
    json_t *rows = with_texts(jobs), *row;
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
