/* Completes the report of a run, with the other nodes if it has any, and puts it where it was asked
 * for. */
#ifndef PM_DELIVER_H
#define PM_DELIVER_H

#include "reporter/delivery/node/pages.h"

struct pm_delivery {
    const char *handover; /* a folder; empty for none */
    bool has_stderr;      /* this process's stderr is the job's */
    double deadline;      /* for the other nodes, in pm_monotonic_seconds */
    double trace_seconds; /* that converting a trace may take */
};

/* Goes on after a failure, with a warning. Returns -1 if the report could not be handed over. */
int pm_deliver(const struct pm_run *run, const struct pm_delivery *delivery);

/* Only hands over this node's part of a run that is going on. */
int pm_deliver_snapshot(const struct pm_run *run, const char *handover);

/* Delivers a run whose ranks cannot, and removes its pages if they are dead. It leaves a run alone
 * that another process has claimed. */
int pm_deliver_orphan(const struct pm_run *run, const struct pm_delivery *delivery);

/* How long the nodes of a run wait for each other when no rank is alive to set a limit. */
enum { PM_ORPHAN_SECONDS = 8 };

#endif
