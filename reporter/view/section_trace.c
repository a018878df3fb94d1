/* The trace's sections of the text report. */
#include <math.h>
#include <stdlib.h>

#include "reporter/base/json.h"
#include "reporter/base/text.h"
#include "reporter/report/describe.h"
#include "reporter/trace/trace.h"
#include "reporter/view/sections.h"
#include "reporter/view/table.h"

enum { LATE_SENDERS_SHOWN = 10 };

static void print_files(FILE *out, const json_t *trace)
{
    const char *directory = pm_json_text_or(trace, "directory", "DIR");
    const json_t *files = pm_json_get(trace, "files");
    char *command = pm_trace_command_for_omitted(trace);

    /* Paths are not wrapped, so that they can be copied. */
    for (size_t i = 0; i < json_array_size(files); i++)
        if (json_is_string(json_array_get(files, i)))
            fprintf(out, "  %s/%s\n", pm_text_fit(directory, 1000).text,
                    pm_text_fit(json_string_value(json_array_get(files, i)), 40).text);
    if (command)
        fprintf(out, "To write the formats that were too large for the job's end:\n  %s\n",
                command);
    else if (json_array_size(files) == 0)
        fprintf(out, "To convert it for viewers:\n  popmeter trace %s\n",
                pm_text_fit(directory, 1000).text);
    free(command);
}

static json_t *place(const json_t *site)
{
    const char *call = pm_json_text_or(site, "call", "?");
    return json_sprintf("%s %s", call, pm_describe_site(site).text);
}

static void print_late_senders(FILE *out, const json_t *senders)
{
    static const struct pm_column columns[] = {{"Waits in", "waits", PM_CELL_TEXT},
                                               {"For", "for", PM_CELL_TEXT},
                                               {"Times", "count", PM_CELL_COUNT},
                                               {"Total", "time_s", PM_CELL_SECONDS},
                                               {0}};
    json_t *rows = json_deep_copy(senders);

    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        json_object_set_new(row, "waits", place(row));
        json_object_set_new(row, "for", place(pm_json_get(row, "sender")));
    }
    pm_table_section(out, "Waiting for late senders", columns, rows, LATE_SENDERS_SHOWN);
}

void pm_section_trace(FILE *out, const json_t *report)
{
    const json_t *trace = pm_json_get(report, "trace");
    const char *reason = pm_json_text(trace, "reason"),
               *inexact = pm_json_text(trace, "replay.reason");
    double ideal = pm_json_number(trace, "replay.ideal_s");

    if (!json_is_object(trace))
        return;
    pm_table_heading(out, "Trace");
    if (!isnan(pm_json_number(trace, "calls")))
        pm_text_paragraph(out, 0, "%s calls and %s messages in %s.",
                          pm_text_count(pm_json_number(trace, "calls")).text,
                          pm_text_count(pm_json_number(trace, "messages")).text,
                          pm_text_seconds(pm_json_number(trace, "duration_s")).text);
    if (reason)
        pm_text_paragraph(out, 0, "It ends early: %s.", reason);
    if (!isnan(ideal))
        pm_text_paragraph(out, 0, "On an instant network the run would take %s%s%s.",
                          pm_text_seconds(ideal).text, inexact ? ". That is an estimate: " : "",
                          inexact ? inexact : "");
    print_files(out, trace);
    print_late_senders(out, pm_json_get(trace, "late_senders"));
}
