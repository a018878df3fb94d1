/* Finds a Cartesian grid in who talks to whom, and cuts it into one tile for each node. */
#ifndef PM_GRID_H
#define PM_GRID_H

#include <stdbool.h>

#include "reporter/analysis/graph.h"

enum { PM_AXES = 3 };

struct pm_grid {
    int dimensions;
    int size[PM_AXES]; /* the axis along which ranks are consecutive comes first; 1 if unused */
    bool periodic[PM_AXES];
    double share; /* of the bytes that go to neighbours */
};

bool pm_grid_detect(const struct pm_graph *graph, struct pm_grid *grid);

/* Fills node_of[rank] with tiles of `volume` ranks, shaped to keep the most bytes. Fails if
 * no such tile divides the grid. */
bool pm_grid_tile(const struct pm_grid *grid, const struct pm_graph *graph, int volume,
                  int *node_of);

#endif
