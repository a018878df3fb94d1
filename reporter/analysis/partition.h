/* Shares the ranks of any graph among nodes, with METIS. */
#ifndef PM_PARTITION_H
#define PM_PARTITION_H

#include <stdbool.h>

#include "reporter/analysis/graph.h"

/* Fills node_of[rank] so that node n has exactly room[n] ranks, and few bytes cross. The same input
 * gives the same result. Fails in a build without METIS. Thread-safe. */
bool pm_partition(const struct pm_graph *graph, int nodes, const int *room, int *node_of);

#endif
