/* Brings the figures of a run over several nodes to rank 0. */
#ifndef PM_REDUCE_H
#define PM_REDUCE_H

#include "lib/monitor/monitor.h"

#pragma GCC visibility push(hidden)

/* Collective over the world, but gives up after `deadline` seconds without the others. A rank that
 * has not `measured` calls it too, so that the others need not wait to find out. On success the
 * page is marked as reduced, and rank 0 has put the summary in its run's folder. */
void pm_reduce_run(bool measured, double deadline);

#pragma GCC visibility pop

#endif
