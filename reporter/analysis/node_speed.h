/* Whether a node is slower than others: within one run, and over many jobs. */
#ifndef PM_NODE_SPEED_H
#define PM_NODE_SPEED_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* From this excess on, a node was slow in a job. The portal's sums are kept by it. */
#define PM_SLOW_NODE_EXCESS 0.1

/* For each host of a valid report, its excess: the share by which its ranks took longer outside MPI
 * than those of the run's other nodes. It is null where that says nothing of the node. */
json_t *pm_node_excesses(const json_t *report);

/* Whether a node was slow in so many of its jobs, beside the others in theirs, that it is worth
 * judging. */
bool pm_node_is_suspect(double slow, double jobs, double others_slow, double others_jobs);

/* One job in which a node was compared. The names are any numbers. */
struct pm_node_trial {
    int64_t user, application;
    double excess;
};

struct pm_node_verdict {
    bool is_slow;            /* whichever one user or application is left out */
    int users, applications; /* of the jobs in which it was slow */
};

struct pm_node_verdict pm_node_judge(const struct pm_node_trial *trials, size_t count);

#endif
