#include "lib/monitor/regions/tally.h"

#include <string.h>

#include "lib/model/merge.h"

struct pm_tally pm_tally_of(const struct pm_page *page, const struct pm_region_state *state,
                            int rank)
{
    if (state->instances == 0)
        return (struct pm_tally){0};

    struct pm_tally tally = {.sum = pm_region_sum_of(page, state->totals)};
    tally.sum.useful.max_rank = rank;
    tally.sum.instances = state->instances;
    tally.threads = tally.sum.threads ? (int32_t)tally.sum.threads : 1;
    return tally;
}

void pm_tally_merge(struct pm_tally *into, const struct pm_tally *from)
{
    if (from->question && from->question != into->question)
        into->question = into->question ? PM_QUESTIONS_DIFFER : from->question;
    pm_merge_region(&into->sum, &from->sum);
    into->nodes += from->nodes;
    into->threads += from->threads;
}

void pm_tally_close_node(struct pm_tally *tally)
{
    if (tally->sum.useful.ranks == 0)
        return;
    tally->nodes = 1;
    tally->sum.node_max = tally->sum.useful.sum / tally->sum.useful.ranks;
}

void pm_tally_metrics(const struct pm_tally *tally, double own_useful, popmeter_metrics_t *metrics)
{
    const struct pm_spread *useful = &tally->sum.useful;
    struct pm_metric_inputs inputs = pm_region_inputs(&tally->sum);
    const double *outside = inputs.outside.of;
    double efficiency[PM_METRICS];

    pm_metrics_compute(&inputs, efficiency);
    popmeter_metrics_t all = {
        .size = metrics->size,
        .parallel = efficiency[PM_PARALLEL],
        .mpi_parallel = efficiency[PM_MPI_PARALLEL],
        .load_balance = efficiency[PM_LOAD_BALANCE],
        .load_balance_in_node = efficiency[PM_LOAD_BALANCE_IN_NODE],
        .load_balance_between_nodes = efficiency[PM_LOAD_BALANCE_BETWEEN_NODES],
        .communication = efficiency[PM_COMMUNICATION],
        .openmp_parallel = efficiency[PM_OPENMP_PARALLEL],
        .openmp_serial = efficiency[PM_OPENMP_SERIAL],
        .openmp_load_balance = efficiency[PM_OPENMP_LOAD_BALANCE],
        .elapsed_s = inputs.elapsed,
        .useful_mean_s = inputs.useful_mean,
        .useful_min_s = useful->min,
        .useful_max_s = useful->max,
        .mpi_mean_s = inputs.mpi,
        .own_useful_s = own_useful,
        .instances = (int64_t)tally->sum.instances,
        .ranks = useful->ranks,
        .nodes = tally->nodes,
        .threads = tally->threads,
        .busiest_rank = useful->ranks ? useful->max_rank : -1,
        .computing = efficiency[PM_COMPUTING],
        .computing_mean_s = outside[PM_OUTSIDE_COMPUTING],
        .blocked_mean_s = outside[PM_OUTSIDE_BLOCKED],
        .runnable_mean_s = outside[PM_OUTSIDE_RUNNABLE],
        .kernel_mean_s = outside[PM_OUTSIDE_KERNEL],
        .file_io_mean_s = outside[PM_OUTSIDE_FILE_WAIT] + outside[PM_OUTSIDE_FILE_KERNEL],
        .file_bytes = tally->sum.outside.of[PM_OUTSIDE_FILE_BYTES],
        .file_calls = tally->sum.outside.of[PM_OUTSIDE_FILE_CALLS],
    };
    memcpy(metrics, &all, all.size < sizeof all ? all.size : sizeof all);
}
