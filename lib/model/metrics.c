#include "lib/model/metrics.h"

#include <math.h>

const struct pm_metric_info pm_metric_table[PM_METRICS] = {
    [PM_PARALLEL] = {"parallel", "Parallel efficiency", -1,
                     "The share of all the cores' time that went into useful work."},
    [PM_MPI_PARALLEL] = {"mpi_parallel", "MPI", PM_PARALLEL,
                         "The share of the ranks' time that was spent outside MPI."},
    [PM_LOAD_BALANCE] = {"load_balance", "Load balance", PM_MPI_PARALLEL,
                         "How much work the average rank had, compared with the busiest one."},
    [PM_LOAD_BALANCE_IN_NODE] = {"load_balance_in_node", "Within nodes", PM_LOAD_BALANCE,
                                 "How evenly the ranks of a node shared its work."},
    [PM_LOAD_BALANCE_BETWEEN_NODES] = {"load_balance_between_nodes", "Between nodes",
                                       PM_LOAD_BALANCE, "How evenly the nodes shared the work."},
    [PM_COMMUNICATION] = {"communication", "Communication", PM_MPI_PARALLEL,
                          "The share of the run in which even the busiest rank was working."},
    [PM_SERIALIZATION] = {"serialization", "Serialization", PM_COMMUNICATION,
                          "What is left after ranks take turns waiting for each other, which no "
                          "network can speed up."},
    [PM_TRANSFER] = {"transfer", "Transfer", PM_COMMUNICATION,
                     "What is left after moving the data, which an instant network would save."},
    [PM_OPENMP_PARALLEL] = {"openmp_parallel", "OpenMP", PM_PARALLEL,
                            "The share of a rank's useful time in which the average thread was "
                            "working."},
    [PM_OPENMP_SERIAL] = {"openmp_serial", "Serial code", PM_OPENMP_PARALLEL,
                          "What is left after threads idle outside parallel regions."},
    [PM_OPENMP_LOAD_BALANCE] = {"openmp_load_balance", "Thread balance", PM_OPENMP_PARALLEL,
                                "What is left after threads wait inside parallel regions."},
};

/* The quiet comparisons, because a program that calls this may trap on invalid operations. */
static double share(double part, double whole)
{
    if (isnan(part) || !isgreater(whole, 0))
        return NAN;
    return part < 0 ? 0 : part > whole ? 1 : part / whole;
}

void pm_metrics_compute(const struct pm_metric_inputs *in, double out[PM_METRICS])
{
    /* An estimate of the ideal time may stray outside what is possible. */
    double ideal = isless(in->ideal, in->useful_max)   ? in->useful_max
                   : isgreater(in->ideal, in->elapsed) ? in->elapsed
                                                       : in->ideal;

    out[PM_MPI_PARALLEL] = share(in->useful_mean, in->elapsed);
    out[PM_LOAD_BALANCE] = share(in->useful_mean, in->useful_max);
    out[PM_LOAD_BALANCE_IN_NODE] = share(in->node_useful_max, in->useful_max);
    out[PM_LOAD_BALANCE_BETWEEN_NODES] = share(in->useful_mean, in->node_useful_max);
    out[PM_COMMUNICATION] = share(in->useful_max, in->elapsed);
    out[PM_SERIALIZATION] = share(in->useful_max, ideal);
    out[PM_TRANSFER] = share(ideal, in->elapsed);
    out[PM_OPENMP_PARALLEL] = share(in->thread_useful, in->useful_mean);
    out[PM_OPENMP_SERIAL] = share(in->thread_offered, in->useful_mean);
    out[PM_OPENMP_LOAD_BALANCE] = share(in->thread_useful, in->thread_offered);
    out[PM_PARALLEL] = out[PM_MPI_PARALLEL];
    if (!isnan(out[PM_OPENMP_PARALLEL]))
        out[PM_PARALLEL] *= out[PM_OPENMP_PARALLEL];
}
