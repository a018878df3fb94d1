/* The POP metrics: one table that describes them and one function that computes them. */
#ifndef PM_METRICS_H
#define PM_METRICS_H

/* In the order of the tree, each child after its parent. */
enum pm_metric {
    PM_PARALLEL,
    PM_MPI_PARALLEL,
    PM_LOAD_BALANCE,
    PM_LOAD_BALANCE_IN_NODE,
    PM_LOAD_BALANCE_BETWEEN_NODES,
    PM_COMMUNICATION,
    PM_SERIALIZATION,
    PM_TRANSFER,
    PM_OPENMP_PARALLEL,
    PM_OPENMP_SERIAL,
    PM_OPENMP_LOAD_BALANCE,
    PM_METRICS
};

struct pm_metric_info {
    const char *key;   /* in a report's "efficiency" object */
    const char *label; /* under its parent */
    int parent;        /* -1 for the root; a parent is the product of its children */
    const char *explanation;
};

extern const struct pm_metric_info pm_metric_table[PM_METRICS];

/* What the metrics of one region follow from, in seconds. NAN stands for "not measured". */
struct pm_metric_inputs {
    double elapsed;         /* the longest time of a rank */
    double useful_mean;     /* over the ranks */
    double useful_max;      /* of a rank */
    double node_useful_max; /* the largest mean over the ranks of one node */
    double ideal;           /* the run time on an instant network */
    double thread_useful;   /* mean useful time of an OpenMP thread */
    double thread_offered;  /* the same if no thread had waited inside a parallel region */
};

/* Each value is in [0, 1], or NAN if it was not measured or is undefined. */
void pm_metrics_compute(const struct pm_metric_inputs *in, double out[PM_METRICS]);

#endif
