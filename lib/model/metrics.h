/* The POP metrics, and how they are computed. metrics.def has the table of them. */
#ifndef PM_METRICS_H
#define PM_METRICS_H

#include "lib/model/outside.h"

/* In the order of the tree, each child after its parent. */
enum pm_metric {
#define PM_METRIC(constant, ...) constant,
#include "lib/model/metrics.def"
    PM_METRICS
};

struct pm_metric_info {
    const char *key;   /* in a report's "efficiency" object */
    const char *label; /* under its parent */
    int parent;        /* -1 for a root */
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
#define PM_MEAN_TIME(name, ...) double name;
#include "lib/model/metrics.def"
    double threads;            /* of an OpenMP team */
    struct pm_outside outside; /* means over the ranks */

    /* What is left of useful_mean after each loss in turn. pm_metrics_compute works these out. */
    double with_core, awake, beside_files, working;
};

/* Inputs of which only these three are measured. */
struct pm_metric_inputs pm_basic_inputs(double elapsed, double useful_mean, double useful_max);

/* Each value is in [0, 1], or NAN if it was not measured or is undefined. It raises no
 * floating-point exception that a program would trap. */
void pm_metrics_compute(const struct pm_metric_inputs *inputs, double out[PM_METRICS]);

#endif
