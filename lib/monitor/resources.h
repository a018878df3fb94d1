/* What the rank takes of the machine: memory, CPU time, hardware events, and which CPUs. */
#ifndef PM_RESOURCES_H
#define PM_RESOURCES_H

#pragma GCC visibility push(hidden)

/* All three on the initializing thread. Update leaves errno alone. */
void pm_resources_start(void);
void pm_resources_update(void);
void pm_resources_finish(void);

#pragma GCC visibility pop

#endif
