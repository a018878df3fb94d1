#include "reporter/report/tree.h"

#include <math.h>
#include <string.h>

#include "reporter/report/report.h"

enum { LABEL_WIDTH = 25, BAR_WIDTH = 30 };

struct tree {
    struct pm_frame *frame;
    const json_t *report, *region;
    bool full;
};

/* Without OpenMP, "MPI" would only repeat the root, and on one node the parts of the load balance
 * would only repeat that. */
static bool is_shown(const struct tree *tree, enum pm_metric metric)
{
    bool whole_run = tree->region == pm_report_global(tree->report);
    int parent = pm_metric_table[metric].parent;

    if (tree->full && whole_run)
        return true;
    if (metric == PM_MPI_PARALLEL || metric == PM_OPENMP_PARALLEL || parent == PM_OPENMP_PARALLEL)
        return !isnan(pm_report_efficiency(tree->region, PM_OPENMP_PARALLEL));
    if (parent == PM_LOAD_BALANCE)
        return pm_json_number(tree->report, "nodes") > 1;
    return parent != PM_COMMUNICATION || whole_run ||
           !isnan(pm_report_efficiency(tree->region, metric));
}

static int shown_parent(const struct tree *tree, int metric)
{
    do
        metric = pm_metric_table[metric].parent;
    while (metric >= 0 && !is_shown(tree, metric));
    return metric;
}

/* Writes the branches that lead to `metric`, and returns their end. */
static char *branches(const struct tree *tree, int metric, bool own, char *end)
{
    static const char *const shapes[2][2][2] = {{{"   ", "|  "}, {"`- ", "|- "}},
                                                {{"   ", "│  "}, {"└─ ", "├─ "}}};
    int parent = shown_parent(tree, metric);
    bool more = false;

    if (parent < 0)
        return end;
    for (int later = metric + 1; later < PM_METRICS; later++)
        more |= is_shown(tree, later) && shown_parent(tree, later) == parent;
    return stpcpy(branches(tree, parent, false, end),
                  shapes[tree->frame->style.unicode][own][more]);
}

static const char *certainty(const json_t *report, enum pm_metric metric)
{
    enum pm_split split = pm_report_split(report);

    if (pm_metric_table[metric].parent != PM_COMMUNICATION || split == PM_SPLIT_UNKNOWN)
        return "";
    if (split == PM_SPLIT_BOUND)
        return metric == PM_SERIALIZATION ? "  at most" : "  at least";
    return split == PM_SPLIT_EXACT ? "  exact" : "  estimate";
}

void pm_tree_print(struct pm_frame *frame, const json_t *report, const json_t *region, bool full)
{
    const struct tree *tree = &(struct tree){frame, report, region, full};
    struct pm_style style = tree->frame->style;

    for (int metric = 0; metric < PM_METRICS; metric++) {
        double value = pm_report_efficiency(tree->region, metric);
        const char *band = pm_report_band(tree->report, value);
        const char *color = pm_text_color(style, isnan(value) ? "dim" : band);
        const char *plain = pm_text_color(style, "");
        char label[128];

        if (!is_shown(tree, metric))
            continue;
        stpcpy(branches(tree, metric, true, label), pm_metric_table[metric].label);
        if (isnan(value))
            pm_frame_line(tree->frame, "%s%s%s%s", pm_text_pad(label, LABEL_WIDTH).text, color,
                          band, plain);
        else
            pm_frame_line(tree->frame, "%s%s %s%s %s%s%s", pm_text_pad(label, LABEL_WIDTH).text,
                          pm_text_efficiency(value).text, color,
                          pm_text_bar(style, value, BAR_WIDTH).text, band, plain,
                          certainty(tree->report, metric));
    }
}
