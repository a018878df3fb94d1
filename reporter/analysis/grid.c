#include "reporter/analysis/grid.h"

#include <stdlib.h>
#include <string.h>

/* A grid fits if, along each axis, this share of the neighbouring pairs exchange messages, */
#define LINKED_MIN 0.9
/* and these shares of all bytes go to any neighbour, and to those that are not diagonal. */
#define NEIGHBOURS_MIN 0.8
#define FACES_MIN 0.4

struct fit {
    double face_bytes, corner_bytes;
    int links[PM_AXES], wraps[PM_AXES];
};

static void add_edge(struct fit *fit, const int size[PM_AXES], const struct pm_edge *edge)
{
    int low = edge->low, high = edge->high, axes = 0, *counter = NULL;

    for (int axis = 0; axis < PM_AXES; low /= size[axis], high /= size[axis], axis++) {
        int distance = abs(low % size[axis] - high % size[axis]);

        if (distance > 1 && distance != size[axis] - 1)
            return;
        if (distance) {
            axes++;
            counter = distance == 1 ? &fit->links[axis] : &fit->wraps[axis];
        }
    }
    if (axes == 1) {
        fit->face_bytes += edge->bytes;
        ++*counter;
    } else {
        fit->corner_bytes += edge->bytes;
    }
}

/* Whether enough of the pairs of neighbours along `axis` are among `links`. */
static bool is_linked(const struct pm_grid *grid, int ranks, int axis, int links)
{
    int lines = ranks / grid->size[axis];

    return links >= LINKED_MIN * (ranks - lines);
}

/* Completes `grid` from its sizes. Gives the bytes across its faces, or 0 if it does not fit.
 * `apart[d]` counts the edges between ranks that differ by d, which rules most shapes out. */
static double try_shape(const struct pm_graph *graph, const int *apart, struct pm_grid *grid)
{
    struct fit fit = {0};
    bool corners = false;

    for (int axis = 0, stride = 1; axis < grid->dimensions; stride *= grid->size[axis++])
        if (!is_linked(grid, graph->ranks, axis, apart[stride]))
            return 0;
    for (int i = 0; i < graph->count; i++)
        add_edge(&fit, grid->size, &graph->edges[i]);
    for (int axis = 0; axis < grid->dimensions; axis++) {
        if (!is_linked(grid, graph->ranks, axis, fit.links[axis]))
            return 0;
        grid->periodic[axis] = 2 * fit.wraps[axis] > graph->ranks / grid->size[axis];
        /* In a smaller grid, every rank is at some corner of every other. */
        corners |= grid->size[axis] > 3;
    }
    grid->share = (fit.face_bytes + (corners ? fit.corner_bytes : 0)) / graph->bytes;
    return grid->share >= NEIGHBOURS_MIN && fit.face_bytes >= FACES_MIN * graph->bytes
               ? fit.face_bytes
               : 0;
}

bool pm_grid_detect(const struct pm_graph *graph, struct pm_grid *grid)
{
    int apart[PM_GRAPH_RANKS_MAX] = {0}, ranks = graph->ranks;
    double best = 0;

    for (int i = 0; i < graph->count; i++)
        apart[graph->edges[i].high - graph->edges[i].low]++;
    /* Falling sizes, so that of two equal fits the simpler one stays. */
    for (int x = ranks; x > 1; x--)
        for (int y = ranks % x ? 0 : ranks / x; y >= 1; y--) {
            int z = ranks / x / y;
            struct pm_grid shape = {.dimensions = 1 + (y > 1) + (z > 1), .size = {x, y, z}};

            if (x * y * z != ranks || (y == 1 && z > 1))
                continue;
            double bytes = try_shape(graph, apart, &shape);
            if (bytes > best) {
                best = bytes;
                *grid = shape;
            }
        }
    return best > 0;
}

static void lay_tiles(const struct pm_grid *grid, const int tile[PM_AXES], int ranks, int *node_of)
{
    for (int rank = 0; rank < ranks; rank++) {
        node_of[rank] = 0;
        for (int axis = 0, rest = rank, stride = 1; axis < PM_AXES; axis++) {
            node_of[rank] += rest % grid->size[axis] / tile[axis] * stride;
            rest /= grid->size[axis];
            stride *= grid->size[axis] / tile[axis];
        }
    }
}

bool pm_grid_tile(const struct pm_grid *grid, const struct pm_graph *graph, int volume,
                  int *node_of)
{
    int trial[PM_GRAPH_RANKS_MAX];
    double best = -1;

    for (int x = 1; x <= volume; x++)
        for (int y = 1; x * y <= volume; y++) {
            int tile[PM_AXES] = {x, y, volume / x / y};

            if (volume % (x * y) || grid->size[0] % x || grid->size[1] % y ||
                grid->size[2] % tile[2])
                continue;
            lay_tiles(grid, tile, graph->ranks, trial);
            double kept = pm_graph_kept(graph, trial);
            if (kept > best) {
                best = kept;
                memcpy(node_of, trial, graph->ranks * sizeof *trial);
            }
        }
    return best >= 0;
}
