/* What the generated wrappers are made of. */
#ifndef PM_WRAPPER_H
#define PM_WRAPPER_H

#include "lib/monitor/payload.h"
#include "lib/monitor/poll.h"
#include "lib/monitor/sync.h"

/* Side by side, and each in as few cache lines as it can be. */
#define PM_HOT __attribute__((hot, aligned(64)))

extern __attribute__((visibility("hidden"))) const pm_function pm_timed_wrappers[PM_CALLS][2];

#endif
