/* The sections of the full report that are about the run as a whole. */
#include <math.h>

#include "reporter/analysis/rating.h"
#include "reporter/analysis/words.h"
#include "reporter/report/describe.h"
#include "reporter/report/outside.h"
#include "reporter/view/sections.h"
#include "reporter/view/table.h"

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

    pm_table_heading(out, "Run");
    print_fact(out, WIDTH, "Slurm", pm_describe_job(report, true).text);
    for (size_t i = 0; i < sizeof facts / sizeof *facts; i++)
        print_fact(out, WIDTH, facts[i][0], pm_json_text(report, facts[i][1]));
    print_fact(out, WIDTH, "Started",
               pm_text_date(pm_json_number(report, "started_unix_s"), PM_DATE_READABLE).text);
    print_fact(out, WIDTH, "Size",
               pm_text_format("%s%s%s", pm_describe_size(report).text, isnan(cores) ? "" : ", ",
                              isnan(cores) ? "" : pm_text_amount(cores, "core").text)
                   .text);
}

void pm_section_time(FILE *out, const json_t *report)
{
    const json_t *global = pm_report_global(report);
    double ranks = pm_report_covered(report);
    double work = pm_outside_work(global, NAN) * ranks;
    const struct {
        const char *label;
        double total;
    } parts[] = {
        {"Outside MPI", pm_json_number(report, "time.useful_s")},
        {"  computing", work},
        {"  file I/O", pm_outside_file_io(global) * ranks},
        {"  other sleep", pm_outside_sleep(global) * ranks},
        {"  waiting for a core", pm_json_number(global, "outside_mpi.runnable_s") * ranks},
        {"  of all that, in the kernel", pm_json_number(global, "outside_mpi.kernel_s") * ranks},
        {"  of all that, between polls", pm_json_number(report, "time.work_between_polls_s")},
        {"In MPI", pm_json_number(report, "time.mpi_s")},
        {"  of which MPI-IO", pm_json_number(report, "time.io_s")},
        {"  of which between failed polls", pm_json_number(report, "time.polling_s")},
        {"  of which waiting for a core",
         pm_json_number(report, "resources.runnable_in_mpi_s.total")},
        {"Done before the last rank", pm_json_number(report, "time.finalize_wait_s")}};
    static const struct pm_column columns[] = {{"", "label", PM_CELL_TEXT},
                                               {"All ranks", "total", PM_CELL_SECONDS},
                                               {"Mean", "mean", PM_CELL_SECONDS},
                                               {"Share", "share", PM_CELL_PERCENT},
                                               {0}};
    json_t *rows = json_array();

    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        double total = parts[i].total;

        if (!isnan(total))
            json_array_append_new(rows,
                                  json_pack("{ss sf sf so}", "label", parts[i].label, "total",
                                            total, "mean", total / ranks, "share",
                                            pm_json_real(total / pm_report_rank_seconds(report))));
    }
    if (json_array_size(rows)) {
        pm_table_heading(out, "Where the time went");
        pm_table_print(out, columns, rows, SIZE_MAX);
        fputc('\n', out);
        pm_text_paragraph(out, 0, "%s", pm_words_split(report).text);
    }
    json_decref(rows);
}

void pm_section_resources(FILE *out, const json_t *report)
{
    static const struct {
        const char *label, *key;
        enum pm_quantity quantity;
    } kinds[] = {{"Peak memory", "peak_memory_bytes", PM_AS_BYTES},
                 {"User time", "user_s", PM_AS_SECONDS},
                 {"System time", "system_s", PM_AS_SECONDS},
                 {"Minor page faults", "minor_faults", PM_AS_COUNT},
                 {"Major page faults", "major_faults", PM_AS_COUNT},
                 {"Voluntary switches", "voluntary_switches", PM_AS_COUNT},
                 {"Involuntary switches", "involuntary_switches", PM_AS_COUNT},
                 {"Bytes read", "read_bytes", PM_AS_BYTES},
                 {"Bytes written", "written_bytes", PM_AS_BYTES},
                 {"Calls that read", "read_calls", PM_AS_COUNT},
                 {"Calls that wrote", "write_calls", PM_AS_COUNT},
                 {"Other threads' CPU", "other_threads_cpu_s", PM_AS_SECONDS},
                 {"Cycles", "cycles", PM_AS_COUNT},
                 {"Instructions", "instructions", PM_AS_COUNT},
                 {"Cache misses", "cache_misses", PM_AS_COUNT}};
    static const struct pm_column columns[] = {{"", "label", PM_CELL_TEXT},
                                               {"All ranks", "total", PM_CELL_RIGHT},
                                               {"Least", "min", PM_CELL_RIGHT},
                                               {"Mean", "mean", PM_CELL_RIGHT},
                                               {"Most", "max", PM_CELL_RIGHT},
                                               {"On rank", "max_rank", PM_CELL_INTEGER},
                                               {0}};
    const json_t *resources = json_object_get(report, "resources");
    double per_cycle = pm_json_number(resources, "instructions_per_cycle");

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
                            json_string(pm_text_number(kinds[i].quantity,
                                                       pm_json_number(spread, column->path))
                                            .text));
        json_array_append_new(rows, row);
    }
    pm_table_heading(out, "Resources");
    pm_table_print(out, columns, rows, SIZE_MAX);
    if (!json_array_size(rows))
        pm_text_paragraph(out, 0, "Memory, times, page faults and switches: not measured.");
    fputc('\n', out);
    if (!isnan(per_cycle))
        fprintf(out, "Instructions per cycle: %s\n", pm_text_figure(per_cycle).text);
    pm_text_paragraph(out, 0, "%s", pm_words_counters(report).text);
    json_decref(rows);
}

void pm_section_monitor(FILE *out, const json_t *report)
{
    const json_t *monitor = json_object_get(report, "monitor");
    double untimed = pm_json_number(monitor, "untimed_polls");
    struct pm_phrase dropped = pm_describe_dropped(report);

    if (!json_is_object(monitor))
        return;
    pm_table_heading(out, "The monitor itself");
    pm_text_paragraph(out, 0, "Estimated overhead: %s a rank, %s of the run. Clock: %s.",
                      pm_text_seconds(pm_json_number(monitor, "overhead_s")).text,
                      pm_text_percent(pm_json_number(monitor, "overhead")).text,
                      pm_json_text_or(monitor, "clock", "unknown"));
    if (untimed > 0)
        pm_text_paragraph(out, 0, "The time of %s was estimated from a sample.",
                          pm_text_amount(untimed, "short poll").text);
    pm_text_paragraph(out, 0, "%s", *dropped.text ? dropped.text : "Nothing was dropped.");
}

void pm_section_metrics(FILE *out, const json_t *report)
{
    pm_table_heading(out, "What the metrics mean");
    for (int i = 0; i < PM_METRICS; i++)
        print_fact(out, 21, pm_metric_table[i].label, pm_metric_table[i].explanation);
    fprintf(out, "\nEach is the product of those below it. Good from %s, fair from %s.\n",
            pm_text_efficiency(pm_bands_of(report, NULL).good).text,
            pm_text_efficiency(pm_bands_of(report, NULL).fair).text);
}
