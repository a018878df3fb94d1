/* The life of a run, in the order of these steps. Each runs once, on the thread whose MPI call
 * leads to it. */
#ifndef PM_RUN_H
#define PM_RUN_H

#include <stdbool.h>

/* Before MPI starts. It must come before anything that all ranks wait for. */
void pm_run_prepare(void);

/* Undoes that, if no run follows. */
void pm_run_cancel(void);

/* After a call that no rank leaves until all have entered it. */
void pm_run_start(void);

/* From then until pm_run_stop; never in the child of a fork. */
bool pm_run_is_started(void);

/* Before and after the call that ends MPI. */
void pm_run_stop(void);
void pm_run_report(void);

#endif
