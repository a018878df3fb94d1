/* The order of the full text report. */
#include "reporter/report/box.h"
#include "reporter/report/report.h"
#include "reporter/report/sections.h"

void pm_report_print_full(FILE *out, const json_t *report)
{
    static void (*const sections[])(FILE *, const json_t *) = {
        pm_section_run,   pm_section_time,      pm_section_timeline, pm_section_ranks,
        pm_section_nodes, pm_section_calls,     pm_section_sites,    pm_section_sizes,
        pm_section_peers, pm_section_resources, pm_section_monitor,  pm_section_metrics,
    };

    pm_box_print(out, report, PM_BOX_FULL);
    for (size_t i = 0; i < sizeof sections / sizeof *sections; i++)
        sections[i](out, report);
    if (pm_json_text(report, "url"))
        fputc('\n', out);
    pm_box_print_link(out, report);
}
