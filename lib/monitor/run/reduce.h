/* Brings the figures of a run over several nodes to one rank, with MPI. It is for runs without a
 * supervisor, and for traced runs, whose nodes have to compare their clocks in any case. */
#ifndef PM_REDUCE_H
#define PM_REDUCE_H

#include "lib/monitor/run/layers.h"
#include "lib/monitor/run/leader.h"

/* Collective over the world, but gives up after `timeout_s` without the others. A rank that is not
 * measured calls it too, so that the others need not wait for it. On success the lowest measured
 * rank has put the summary of all measured ranks in its run's folder. */
void pm_reduce_run(struct pm_node *node, struct pm_layers *layers, int rank, double timeout_s);

/* After PMPI_Finalize, which frees descriptors: saves a summary that could not be saved before. */
void pm_reduce_finish(struct pm_node *node);

#endif
