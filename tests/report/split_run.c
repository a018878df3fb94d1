/* Reports on the pages of one run as if they lay on several nodes.
 *
 *     split_run RANKS_PER_NODE PAGE...
 *
 * It prints each node's part, and then the report of all nodes summarized together, one a line. */
#include <err.h>
#include <math.h>
#include <stdlib.h>

#include "reporter/analysis/analysis.h"
#include "reporter/report/render.h"
#include "reporter/report/report.h"

enum { RANKS_MAX = 8 };

static struct pm_page storage[RANKS_MAX];
static const struct pm_page *pages[RANKS_MAX];

static void load(const char *path, int ranks, int per_node)
{
    static struct pm_page page;
    FILE *file = fopen(path, "re");

    if (!file || fread(&page, sizeof page, 1, file) != 1 || page.rank >= ranks)
        errx(1, "%s is no page of this run", path);
    fclose(file);
    snprintf(page.host, sizeof page.host, "n%d", page.rank / per_node);
    page.run.local_tasks = per_node;
    storage[page.rank] = page;
    pages[page.rank] = &storage[page.rank];
}

static void print_report(int first, int end, int per_node)
{
    struct pm_summary *summary = calloc(1, sizeof *summary);
    struct pm_namer *namer = pm_namer_create();
    double longest = 0;

    if (!summary)
        err(1, "summary");
    for (int rank = first; rank < end; rank++)
        longest = fmax(longest, pm_page_elapsed(pages[rank], 0));
    for (int rank = first; rank < end; rank += per_node)
        pm_summary_add_node(summary, &pages[rank], per_node, 0, longest);

    json_t *report = pm_render_report(summary, 1, namer);
    pm_report_conclude(report, NULL);
    char *text = pm_report_dump(report);
    fputs(text, stdout);
    free(text);
    json_decref(report);
    pm_namer_destroy(namer);
    free(summary);
}

int main(int argc, char **argv)
{
    int ranks = argc - 2, per_node = ranks > 0 ? (int)strtol(argv[1], NULL, 10) : 0;

    if (per_node < 1 || ranks > RANKS_MAX || ranks % per_node)
        errx(2, "usage: split_run RANKS_PER_NODE PAGE...");
    for (int i = 0; i < ranks; i++)
        load(argv[2 + i], ranks, per_node);
    for (int first = 0; first < ranks; first += per_node)
        print_report(first, first + per_node, per_node);
    print_report(0, ranks, per_node);
    return 0;
}
