/* The sections of the full report that are about the run as a whole. */
#include <math.h>

#include "reporter/report/describe.h"
#include "reporter/report/report.h"
#include "reporter/report/sections.h"
#include "reporter/report/table.h"

static void print_fact(FILE *out, int label_width, const char *label, const char *text)
{
    for (; text && *text; label = "")
        fprintf(out, "  %-*s%s\n", label_width, label,
                pm_text_next_line(&text, PM_TEXT_COLUMNS - 2 - label_width).text);
}

void pm_section_run(FILE *out, const json_t *report)
{
    enum { WIDTH = 12 };
    static const char *const facts[][2] = {
        {"Job name", "job.name"},     {"User", "job.user"},
        {"Account", "job.account"},   {"Partition", "job.partition"},
        {"Executable", "executable"}, {"MPI", "mpi"},
        {"Status", "status"},         {"Run", "run_id"}};
    double cores = pm_json_number(report, "cores");
    char size[1200];

    pm_table_heading(out, "Run");
    print_fact(out, WIDTH, "Slurm", pm_describe_job(report, true).text);
    for (size_t i = 0; i < sizeof facts / sizeof *facts; i++)
        print_fact(out, WIDTH, facts[i][0], pm_json_text(report, facts[i][1]));
    print_fact(out, WIDTH, "Started",
               pm_text_date(pm_json_number(report, "started_unix_s"), PM_DATE_READABLE).text);
    snprintf(size, sizeof size, "%s%s%s", pm_describe_size(report).text, isnan(cores) ? "" : ", ",
             isnan(cores) ? "" : pm_text_amount(cores, "core").text);
    print_fact(out, WIDTH, "Size", size);
}

static void print_split(FILE *out, const json_t *report)
{
    double all = pm_json_number(report, "split.collectives");
    double sampled = pm_json_number(report, "split.sampled");
    enum pm_split split = pm_report_split(report);
    const char *exactness = split == PM_SPLIT_EXACT ? "Both are exact."
                            : split == PM_SPLIT_ESTIMATE
                                ? "Both are estimates."
                                : "Ranks may also have waited for each other elsewhere, so "
                                  "serialization is an upper bound and transfer a lower bound.";
    char source[160], text[512];

    fputc('\n', out);
    if (isnan(pm_report_efficiency(pm_report_global(report), PM_SERIALIZATION))) {
        pm_text_paragraph(out, 0,
                          "Serialization and transfer are not measured: that takes a finished run "
                          "with enough collectives over all ranks, or a run with --trace.");
        return;
    }
    if (pm_json_text_is(report, "split.method", "replay"))
        snprintf(source, sizeof source, "a replay of the trace on an instant network");
    else
        snprintf(source, sizeof source, "%s%s%s over all ranks",
                 sampled < all ? pm_text_count(sampled).text : "", sampled < all ? " of " : "",
                 pm_text_amount(all, "collective").text);
    snprintf(text, sizeof text, "Serialization and transfer come from %s. %s", source, exactness);
    pm_text_paragraph(out, 0, text);
}

void pm_section_time(FILE *out, const json_t *report)
{
    static const char *const parts[][2] = {{"Useful work, outside MPI", "time.useful_s"},
                                           {"In MPI", "time.mpi_s"},
                                           {"  of which MPI-IO", "time.io_s"},
                                           {"  of which between failed polls", "time.polling_s"},
                                           {"Done before the last rank", "time.finalize_wait_s"}};
    static const struct pm_column columns[] = {{"", "label", PM_CELL_TEXT},
                                               {"All ranks", "total", PM_CELL_SECONDS},
                                               {"Mean", "mean", PM_CELL_SECONDS},
                                               {"Share", "share", PM_CELL_PERCENT},
                                               {0}};
    json_t *rows = json_array();

    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        double total = pm_json_number(report, parts[i][1]);

        if (!isnan(total))
            json_array_append_new(rows,
                                  json_pack("{ss sf sf so}", "label", parts[i][0], "total", total,
                                            "mean", total / pm_report_covered(report), "share",
                                            pm_json_real(total / pm_report_rank_seconds(report))));
    }
    if (json_array_size(rows)) {
        pm_table_heading(out, "Where the time went");
        pm_table_print(out, columns, rows, SIZE_MAX);
        print_split(out, report);
    }
    json_decref(rows);
}

static void print_counters(FILE *out, const json_t *resources)
{
    double per_cycle = pm_json_number(resources, "instructions_per_cycle");
    const char *reason = pm_json_text(resources, "counters.reason");
    char text[1024];

    fputc('\n', out);
    if (!pm_json_text(resources, "counters.scope")) {
        snprintf(text, sizeof text, "Cycles, instructions and cache misses: not measured%s%s.",
                 reason ? ", since " : "", reason ? reason : "");
    } else {
        if (!isnan(per_cycle))
            fprintf(out, "Instructions per cycle: %s\n", pm_text_figure(per_cycle).text);
        snprintf(text, sizeof text, "The counters cover %s.%s",
                 pm_json_text_is(resources, "counters.scope", "whole_run")
                     ? "the whole run, time in MPI included"
                     : "useful time only",
                 pm_json_text_is(resources, "counters.events", "software")
                     ? " They are software events that stand in for the hardware's."
                     : "");
    }
    pm_text_paragraph(out, 0, text);
}

void pm_section_resources(FILE *out, const json_t *report)
{
    static const struct {
        const char *label, *key;
        struct pm_word (*spell)(double);
    } kinds[] = {{"Peak memory", "peak_memory_bytes", pm_text_bytes},
                 {"User time", "user_s", pm_text_seconds},
                 {"System time", "system_s", pm_text_seconds},
                 {"Minor page faults", "minor_faults", pm_text_count},
                 {"Major page faults", "major_faults", pm_text_count},
                 {"Voluntary switches", "voluntary_switches", pm_text_count},
                 {"Involuntary switches", "involuntary_switches", pm_text_count},
                 {"Cycles", "cycles", pm_text_count},
                 {"Instructions", "instructions", pm_text_count},
                 {"Cache misses", "cache_misses", pm_text_count}};
    static const struct pm_column columns[] = {{"", "label", PM_CELL_TEXT},
                                               {"All ranks", "total", PM_CELL_RIGHT},
                                               {"Least", "min", PM_CELL_RIGHT},
                                               {"Mean", "mean", PM_CELL_RIGHT},
                                               {"Most", "max", PM_CELL_RIGHT},
                                               {"On rank", "max_rank", PM_CELL_INTEGER},
                                               {0}};
    const json_t *resources = json_object_get(report, "resources");

    if (!json_is_object(resources))
        return;

    json_t *rows = json_array();
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        json_t *spread = json_object_get(resources, kinds[i].key);

        if (!json_is_object(spread))
            continue;
        json_t *row = json_copy(spread);
        pm_json_set(row, "label", json_string(kinds[i].label));
        for (const struct pm_column *column = columns; column->heading; column++)
            if (column->cell == PM_CELL_RIGHT)
                pm_json_set(row, column->path,
                            json_string(kinds[i].spell(pm_json_number(spread, column->path)).text));
        json_array_append_new(rows, row);
    }
    pm_table_heading(out, "Resources");
    pm_table_print(out, columns, rows, SIZE_MAX);
    if (!json_array_size(rows))
        pm_text_paragraph(out, 0, "Memory, times, page faults and switches: not measured.");
    print_counters(out, resources);
    json_decref(rows);
}

void pm_section_monitor(FILE *out, const json_t *report)
{
    const json_t *monitor = json_object_get(report, "monitor");
    double untimed = pm_json_number(monitor, "untimed_polls");
    struct pm_phrase dropped = pm_describe_dropped(report);
    char text[512];

    if (!json_is_object(monitor))
        return;
    pm_table_heading(out, "The monitor itself");
    snprintf(text, sizeof text, "Estimated overhead: %s a rank, %s of the run. Clock: %s.",
             pm_text_seconds(pm_json_number(monitor, "overhead_s")).text,
             pm_text_percent(pm_json_number(monitor, "overhead")).text,
             pm_json_text_or(monitor, "clock", "unknown"));
    pm_text_paragraph(out, 0, text);
    if (untimed > 0) {
        snprintf(text, sizeof text, "The time of %s was estimated from a sample.",
                 pm_text_amount(untimed, "short poll").text);
        pm_text_paragraph(out, 0, text);
    }
    pm_text_paragraph(out, 0, *dropped.text ? dropped.text : "Nothing was dropped.");
}

void pm_section_metrics(FILE *out, const json_t *report)
{
    pm_table_heading(out, "What the metrics mean");
    for (int i = 0; i < PM_METRICS; i++)
        print_fact(out, 21, pm_metric_table[i].label, pm_metric_table[i].explanation);
    fprintf(out, "\nEach is the product of those below it. Good from %s, fair from %s.\n",
            pm_text_efficiency(pm_json_number_or(report, "bands.good", PM_REPORT_GOOD)).text,
            pm_text_efficiency(pm_json_number_or(report, "bands.fair", PM_REPORT_FAIR)).text);
}
