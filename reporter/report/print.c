/* The order of the text reports. */
#include "reporter/analysis/analysis.h"
#include "reporter/profile/profile.h"
#include "reporter/report/box.h"
#include "reporter/report/report.h"
#include "reporter/report/sections.h"
#include "reporter/report/text.h"
#include "reporter/trace/trace.h"

typedef void section(FILE *out, const json_t *report);

/* Lists end with NULL. */
static void print_sections(FILE *out, const json_t *report, section *const *sections)
{
    for (; *sections; sections++)
        (*sections)(out, report);
}

static void print(FILE *out, const json_t *report, enum pm_box_detail detail)
{
    static section *const measured[] = {pm_section_run,
                                        pm_section_time,
                                        pm_section_timeline,
                                        pm_section_ranks,
                                        pm_section_nodes,
                                        pm_section_calls,
                                        pm_section_sites,
                                        pm_section_sizes,
                                        pm_section_peers,
                                        pm_rank_order_print,
                                        pm_section_resources,
                                        pm_placement_print,
                                        NULL};
    static section *const asked_for[] = {pm_profile_print, pm_trace_print, NULL};
    static section *const notes[] = {pm_section_monitor, pm_section_metrics, NULL};
    const char *url = pm_json_text(report, "url");
    bool full = detail == PM_BOX_FULL;

    pm_box_print(out, report, detail);
    if (full)
        print_sections(out, report, measured);
    print_sections(out, report, asked_for);
    if (full)
        print_sections(out, report, notes);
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
