/* The sections on placement and on the order of the ranks, for the full text report. */

#include "reporter/analysis/rank_order.h"
#include "reporter/base/json.h"
#include "reporter/base/text.h"
#include "reporter/view/sections.h"
#include "reporter/view/table.h"

enum { RANK_ROWS = 16 };

void pm_section_placement(FILE *out, const json_t *report)
{
    static const struct pm_column columns[] = {{"Rank", "rank", PM_CELL_INTEGER},
                                               {"Host", "host", PM_CELL_TEXT},
                                               {"Threads", "threads", PM_CELL_INTEGER},
                                               {"CPUs", "cpus", PM_CELL_TEXT},
                                               {"Cores", "cores", PM_CELL_TEXT},
                                               {"NUMA", "numa", PM_CELL_TEXT},
                                               {0}};
    const json_t *placement = json_object_get(report, "placement");
    const json_t *findings = json_object_get(placement, "findings");
    double cores = pm_json_number(placement, "cores_per_node");

    if (!json_is_object(placement))
        return;
    pm_table_heading(out, "Placement");
    if (cores > 0)
        fprintf(
            out, "A node has %s, %s and %s.\n", pm_text_amount(cores, "core").text,
            pm_text_amount(pm_json_number(placement, "cpus_per_node"), "CPU").text,
            pm_text_amount(pm_json_number_or(placement, "numa_domains", 1), "NUMA domain").text);
    pm_text_paragraph(out, 0, "%s", pm_json_text_or(placement, "reason", ""));
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);

        pm_text_paragraph(out, 0, "%s:", pm_json_text_or(finding, "label", ""));
        pm_text_paragraph(out, 2, "%s", pm_json_text_or(finding, "text", ""));
    }
    if (!json_array_size(findings))
        fputs("Nothing is wrong with where the ranks may run.\n", out);
    if (json_array_size(json_object_get(placement, "rows"))) {
        fputc('\n', out);
        pm_table_print(out, columns, json_object_get(placement, "rows"), RANK_ROWS);
    }
}

void pm_section_rank_order(FILE *out, const json_t *report)
{
    static const struct pm_column columns[] = {{"Order", "label", PM_CELL_TEXT},
                                               {"Kept on a node", "on_node", PM_CELL_PERCENT},
                                               {"Bytes", "bytes", PM_CELL_BYTES},
                                               {0}};
    const json_t *order = json_object_get(report, "rank_order");
    double known = pm_json_number(order, "bytes") / pm_json_number(report, "peers.bytes");

    if (!json_is_object(order))
        return;
    pm_table_heading(out, "Rank order");
    pm_text_paragraph(out, 0, "%s", pm_json_text_or(order, "summary", ""));
    if (known < 0.95)
        fprintf(out, "This covers each rank's heaviest peers: %s of the point-to-point bytes.\n",
                pm_text_percent(known).text);
    if (!json_array_size(json_object_get(order, "orders")))
        return;
    fputc('\n', out);
    pm_table_print(out, columns, json_object_get(order, "orders"), SIZE_MAX);
    if (pm_rank_order_share(report, "computed") > pm_rank_order_share(report, "current"))
        fputs("\nTo use the computed order, in the job script:\n"
              "  popmeter report REPORT --format hostfile --output hosts\n"
              "  SLURM_HOSTFILE=hosts srun --distribution=arbitrary ...\n"
              "For Cray's MPICH, --format rank-order writes MPICH_RANK_ORDER.\n",
              out);
}
