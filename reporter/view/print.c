/* The order of the text reports. */
#include "reporter/view/print.h"

#include "reporter/base/text.h"
#include "reporter/report/report.h"
#include "reporter/view/box.h"
#include "reporter/view/sections.h"

static void print(FILE *out, const json_t *report, enum pm_box_detail detail)
{
    static void (*const measured[])(FILE *, const json_t *) = {
        pm_section_run,   pm_section_time,       pm_section_timeline,  pm_section_ranks,
        pm_section_nodes, pm_section_calls,      pm_section_sites,     pm_section_sizes,
        pm_section_peers, pm_section_rank_order, pm_section_resources, pm_section_placement,
    };
    const char *url = pm_json_text(report, "url");
    bool full = detail == PM_BOX_FULL;

    pm_box_print(out, report, detail);
    for (size_t i = 0; full && i < sizeof measured / sizeof *measured; i++)
        measured[i](out, report);
    /* A report has these only if the user asked for them, so even a job's log shows them. */
    pm_section_profile(out, report);
    pm_section_trace(out, report);
    if (full) {
        pm_section_monitor(out, report);
        pm_section_metrics(out, report);
    }
    /* Outside the frame and on one line, so that it can be clicked or copied. */
    if (url)
        fprintf(out, "%s%s\n", full ? "\n" : "", pm_text_fit(url, 1000).text);
}

void pm_report_print_box(FILE *out, const json_t *report)
{
    print(out, report, PM_BOX_JOB);
}

void pm_report_print_saved(FILE *out, const json_t *report, bool full)
{
    print(out, report, full ? PM_BOX_FULL : PM_BOX_SAVED);
}
