/* The runs whose nodes are being gathered: what has been merged, and who waits. See message.h. */
#ifndef PM_GATHER_RUNS_H
#define PM_GATHER_RUNS_H

#include "reporter/delivery/gather/clients.h"
#include "reporter/delivery/gather/publish.h"
#include "reporter/delivery/gather/tally.h"

struct pm_gatherer {
    struct pm_clients clients;
    struct pm_publisher publisher;
    struct pm_job_tally tally;
    TAILQ_HEAD(, pm_pending_run) runs; /* oldest first */
    int run_count, watchers;
    double timeout_s; /* seconds without a new part after which a run's other nodes are given up */
    struct pm_summary *scratch;
};

int pm_gatherer_open(struct pm_gatherer *gatherer, struct pm_error *error);

/* Publishes the partial reports that were waiting for more nodes, and then the job's box. */
void pm_gatherer_close(struct pm_gatherer *gatherer);

/* Serves the nodes until the supervisor has shut the socket `control`, the pipe `steps` (or -1) has
 * no writer, and the last node has reported or timed out. See control.h. */
void pm_gatherer_run(struct pm_gatherer *gatherer, int control, int steps);

#endif
