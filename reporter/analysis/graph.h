/* Who talks to whom, as a graph whose edges have the bytes of both directions. */
#ifndef PM_GRAPH_H
#define PM_GRAPH_H

#include <jansson.h>

enum { PM_GRAPH_RANKS_MAX = 1024 };

struct pm_edge {
    int low, high; /* ranks; low < high */
    double bytes;
};

struct pm_graph {
    int ranks, count;
    double bytes;           /* of all edges */
    struct pm_edge edges[]; /* sorted, each pair once */
};

/* The graph of a report's "peers", to be freed. NULL if it has no edge or lacks some ranks. */
struct pm_graph *pm_graph_read(const json_t *report);

/* The bytes that stay on a node when each rank is on node_of[rank]. */
double pm_graph_kept(const struct pm_graph *graph, const int *node_of);

#endif
