#include "reporter/analysis/graph.h"

#include <math.h>
#include <stdlib.h>

#include "reporter/report/report.h"

static int by_ranks(const void *a, const void *b)
{
    const struct pm_edge *left = a, *right = b;

    return left->low != right->low ? left->low - right->low : left->high - right->high;
}

static void join_directions(struct pm_graph *graph)
{
    int kept = 0;

    qsort(graph->edges, graph->count, sizeof *graph->edges, by_ranks);
    for (int i = 0; i < graph->count; i++) {
        graph->bytes += graph->edges[i].bytes;
        if (kept && by_ranks(&graph->edges[kept - 1], &graph->edges[i]) == 0)
            graph->edges[kept - 1].bytes += graph->edges[i].bytes;
        else
            graph->edges[kept++] = graph->edges[i];
    }
    graph->count = kept;
}

struct pm_graph *pm_graph_read(const json_t *report)
{
    const json_t *links = pm_json_get(report, "peers.links");
    double ranks = pm_json_number(report, "ranks");
    struct pm_graph *graph;

    if (!(ranks <= PM_GRAPH_RANKS_MAX) || !pm_report_covers_all(report) ||
        !(graph = calloc(1, sizeof *graph + json_array_size(links) * sizeof *graph->edges)))
        return NULL;
    graph->ranks = ranks;
    for (size_t i = 0; i < json_array_size(links); i++) {
        const json_t *link = json_array_get(links, i);
        double from = floor(json_number_value(json_array_get(link, 0)));
        double to = floor(json_number_value(json_array_get(link, 1)));
        double bytes = json_number_value(json_array_get(link, 2));

        if (from != to && fmin(from, to) >= 0 && fmax(from, to) < ranks && bytes > 0)
            graph->edges[graph->count++] = (struct pm_edge){fmin(from, to), fmax(from, to), bytes};
    }
    join_directions(graph);
    if (graph->count)
        return graph;
    free(graph);
    return NULL;
}

double pm_graph_kept(const struct pm_graph *graph, const int *node_of)
{
    double bytes = 0;

    for (const struct pm_edge *edge = graph->edges; edge < graph->edges + graph->count; edge++)
        if (node_of[edge->low] == node_of[edge->high])
            bytes += edge->bytes;
    return bytes;
}
