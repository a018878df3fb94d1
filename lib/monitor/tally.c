#include "lib/monitor/tally.h"

#include <math.h>
#include <string.h>

#include "lib/model/metrics.h"

static double larger(double a, double b)
{
    return a > b ? a : b;
}

static double smaller(double a, double b)
{
    return a < b ? a : b;
}

struct pm_tally pm_tally_of(const struct pm_page *page, const struct pm_region_state *state,
                            int rank)
{
    if (state->instances == 0)
        return (struct pm_tally){0};

    double tick = page->ns_per_tick * 1e-9;
    double elapsed = (double)state->totals[PM_TOTAL_ELAPSED] * tick;
    double useful = smaller((double)state->totals[PM_TOTAL_USEFUL] * tick, elapsed);
    double offered = useful + (double)state->totals[PM_TOTAL_OMP_OFFERED] * tick;
    double waited = smaller((double)state->totals[PM_TOTAL_OMP_WAITED] * tick, offered);
    int team = (int)page->omp_threads, threads = team > 0 ? team : 1;

    return (struct pm_tally){
        .useful = useful,
        .elapsed = elapsed,
        .thread_useful = (offered - waited) / threads,
        .thread_offered = offered / threads,
        .useful_min = useful,
        .useful_max = useful,
        .elapsed_max = elapsed,
        .instances = (int64_t)state->instances,
        .ranks = 1,
        .threads = threads,
        .openmp_ranks = team > 0,
        .busiest_rank = rank,
    };
}

void pm_tally_merge(struct pm_tally *into, const struct pm_tally *from)
{
    if (from->question && from->question != into->question)
        into->question = into->question ? PM_QUESTIONS_DIFFER : from->question;
    if (from->ranks == 0)
        return;
    if (into->ranks == 0 || from->useful_max > into->useful_max ||
        (from->useful_max == into->useful_max && from->busiest_rank < into->busiest_rank))
        into->busiest_rank = from->busiest_rank;
    into->useful_min = into->ranks ? smaller(into->useful_min, from->useful_min) : from->useful_min;
    into->useful_max = larger(into->useful_max, from->useful_max);
    into->elapsed_max = larger(into->elapsed_max, from->elapsed_max);
    into->node_useful_max = larger(into->node_useful_max, from->node_useful_max);
    into->useful += from->useful;
    into->elapsed += from->elapsed;
    into->thread_useful += from->thread_useful;
    into->thread_offered += from->thread_offered;
    into->instances += from->instances;
    into->ranks += from->ranks;
    into->nodes += from->nodes;
    into->threads += from->threads;
    into->openmp_ranks += from->openmp_ranks;
}

void pm_tally_close_node(struct pm_tally *tally)
{
    if (tally->ranks == 0)
        return;
    tally->nodes = 1;
    tally->node_useful_max = tally->useful / tally->ranks;
}

void pm_tally_metrics(const struct pm_tally *tally, double own_useful, popmeter_metrics_t *metrics)
{
    double ranks = larger(tally->ranks, 1), efficiency[PM_METRICS];
    struct pm_metric_inputs inputs = {
        .elapsed = tally->elapsed_max,
        .useful_mean = tally->useful / ranks,
        .useful_max = tally->useful_max,
        .node_useful_max = tally->node_useful_max,
        .ideal = NAN,
        .thread_useful = tally->openmp_ranks ? tally->thread_useful / ranks : NAN,
        .thread_offered = tally->openmp_ranks ? tally->thread_offered / ranks : NAN,
    };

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
        .elapsed_s = tally->elapsed_max,
        .useful_mean_s = inputs.useful_mean,
        .useful_min_s = tally->useful_min,
        .useful_max_s = tally->useful_max,
        .mpi_mean_s = (tally->elapsed - tally->useful) / ranks,
        .own_useful_s = own_useful,
        .instances = tally->instances,
        .ranks = tally->ranks,
        .nodes = tally->nodes,
        .threads = tally->threads,
        .busiest_rank = tally->ranks ? tally->busiest_rank : -1,
    };
    memcpy(metrics, &all, all.size < sizeof all ? all.size : sizeof all);
}
