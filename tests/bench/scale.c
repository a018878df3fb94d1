/* Puts 1,000,000 synthetic ranks through the real merge code. Prints the depth of the tree, the
 * largest message in bytes, the size of the report in bytes, and the ranks that it covers. */
#include <string.h>

#include "reporter/analysis/analysis.h"
#include "reporter/report/render.h"
#include "reporter/report/report.h"
#include "tests/unit/synthetic.h"

int main(void)
{
    int world = 1000000, depth;
    size_t largest = 0;
    struct pm_summary *summary = synthetic_reduce(world, 0, world / RANKS_PER_NODE, false, &depth);
    json_t *report = pm_render_report(summary, 1, NULL);

    pm_report_conclude(report, NULL);
    char *text = pm_report_dump(report);
    for (int i = 0; i < PM_SUMMARY_PARTS; i++)
        largest = pm_summary_parts[i].size > largest ? pm_summary_parts[i].size : largest;
    printf("%d %zu %zu %.0f\n", depth, largest, strlen(text), pm_report_covered(report));
    free(text);
    json_decref(report);
    free(summary);
    return 0;
}
