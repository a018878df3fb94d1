#include "lib/model/metrics.h"

#include <math.h>

const struct pm_metric_info pm_metric_table[PM_METRICS] = {
#define PM_METRIC(constant, key, label, parent, part, whole, explanation)                          \
    {key, label, parent, explanation},
#include "lib/model/metrics.def"
};

struct pm_metric_inputs pm_basic_inputs(double elapsed, double useful_mean, double useful_max)
{
    struct pm_metric_inputs inputs = {.elapsed = elapsed,
                                      .useful_mean = useful_mean,
                                      .useful_max = useful_max,
                                      .node_useful_max = NAN,
                                      .ideal = NAN,
                                      .threads = NAN,
                                      .outside = pm_outside_unmeasured()};

#define PM_MEAN_TIME(name, ...) inputs.name = NAN;
#include "lib/model/metrics.def"
    return inputs;
}

/* Unlike < and >, isless and isgreater raise no exception for NAN. */
static double share(double part, double whole)
{
    if (isnan(part) || !isgreater(whole, 0))
        return NAN;
    return part < 0 ? 0 : part > whole ? 1 : part / whole;
}

static double known_or(double value, double otherwise)
{
    return isnan(value) ? otherwise : value;
}

/* What a second of sleep or file I/O takes from useful_mean. While it stalls serial code, the other
 * threads of an OpenMP team idle, and the parallel efficiency has counted that already. */
static double stall_weight(const struct pm_metric_inputs *in, double stalled)
{
    if (!isgreater(in->threads, 1) || !isgreater(in->thread_useful, 0) || !isgreater(stalled, 0))
        return 1;
    double serial = known_or(in->useful_mean - in->thread_offered, 0);
    double counted = 1 - 1 / in->threads;

    counted = serial < counted * stalled ? serial / stalled : counted;
    return (1 - counted) * in->useful_mean / in->thread_useful;
}

static void subtract_stalls(struct pm_metric_inputs *in)
{
    const double *of = in->outside.of;
    double runnable = known_or(of[PM_OUTSIDE_RUNNABLE], 0);
    double file = known_or(of[PM_OUTSIDE_FILE_WAIT] + of[PM_OUTSIDE_FILE_KERNEL], 0);
    double stalled = in->useful_mean - of[PM_OUTSIDE_COMPUTING] - runnable +
                     known_or(of[PM_OUTSIDE_FILE_KERNEL], 0);
    double weight = stall_weight(in, stalled);

    in->working = in->useful_mean - runnable - weight * stalled;
    in->with_core = in->useful_mean - of[PM_OUTSIDE_RUNNABLE];
    in->awake = in->working + weight * file;
    in->beside_files = isnan(of[PM_OUTSIDE_FILE_WAIT]) ? NAN : in->working;
}

void pm_metrics_compute(const struct pm_metric_inputs *inputs, double out[PM_METRICS])
{
    struct pm_metric_inputs in = *inputs;

    /* An estimate of the ideal time may stray outside what is possible. */
    if (isless(in.ideal, in.useful_max))
        in.ideal = in.useful_max;
    else if (isgreater(in.ideal, in.elapsed))
        in.ideal = in.elapsed;
    subtract_stalls(&in);
#define PM_METRIC(constant, key, label, parent, part, whole, explanation)                          \
    out[constant] = share(in.part, in.whole);
#include "lib/model/metrics.def"

    /* The root's own row gives what MPI leaves. Its other children count where they are measured.
     */
    for (int i = PM_MPI_PARALLEL + 1; i < PM_METRICS; i++)
        if (pm_metric_table[i].parent == PM_PARALLEL && !isnan(out[i]))
            out[PM_PARALLEL] *= out[i];
}
