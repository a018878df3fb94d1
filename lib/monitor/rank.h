/* The life of a monitored rank. All but pause run once, on the initializing thread. */
#ifndef PM_RANK_H
#define PM_RANK_H

#include "lib/monitor/monitor.h"

#pragma GCC visibility push(hidden)

/* Before MPI_Init, and after it has returned. */
void pm_rank_prepare(void);
void pm_rank_start(bool initialized);

void pm_rank_pause(bool paused);

/* On entry into MPI_Finalize. */
void pm_rank_finish(void);

#pragma GCC visibility pop

#endif
