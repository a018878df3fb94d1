/* What the threads that call MPI share. */
#ifndef PM_SHARED_H
#define PM_SHARED_H

#include "lib/monitor/count/lead.h"
#include "lib/monitor/count/meter.h"
#include "lib/monitor/count/polling.h"
#include "lib/monitor/count/resources.h"
#include "lib/monitor/count/sites.h"
#include "lib/monitor/count/sync.h"

/* There is one instance, so that the wrappers need no pointer to it. */
PM_EXTERN struct pm_counting {
    struct pm_poll_config polls;
    struct pm_syncs syncs;
    struct pm_sites sites;
    atomic_bool in_checkpoint; /* a lock for the rest */
    struct pm_leads leads;
    struct pm_meter meter;
    struct pm_resources resources;
} pm_counting;

#endif
