/* Merges the timelines and quantile bins of summaries whose runs differ in length. */
#include <string.h>

#include "lib/model/merge.h"

/* How much the values rise across one bin, limited so that the line stays between the neighbors
 * (van Leer's limiter). With flat bins instead, thousands of small rescalings blur the timeline. */
static double slope(const double values[PM_BINS], int bin)
{
    if (bin == 0 || bin == PM_BINS - 1)
        return 0;
    double before = values[bin] - values[bin - 1], after = values[bin + 1] - values[bin];
    return before * after > 0 ? 2 * before * after / (before + after) : 0;
}

/* Moves a timeline's values to bins that are 1 / `ratio` times as wide, and keeps their sum.
 * `ratio` is from 0 to 1. */
static void resample(const double values[PM_BINS], double ratio, double out[PM_BINS])
{
    memset(out, 0, PM_BINS * sizeof *out);
    for (int i = 0; i < PM_BINS; i++) {
        int bin = (int)(i * ratio);
        double beyond = (i + 1) * ratio - (bin + 1);
        double share = beyond > 0 && bin + 1 < PM_BINS ? beyond / ratio : 0;
        double moved = share * (values[i] + slope(values, i) * (1 - share) / 2);
        out[bin] += values[i] - moved;
        if (moved != 0)
            out[bin + 1] += moved;
    }
}

struct timeline {
    double sum[PM_BINS], max[PM_BINS], stalled[PM_BINS];
};

/* The timeline of `totals` over `longest` seconds, which is no less than its own. */
static struct timeline timeline_over(const struct pm_summary_totals *totals, double longest)
{
    double ratio =
        totals->longest >= 0 && totals->longest < longest ? totals->longest / longest : 1;
    struct timeline out;

    resample(totals->bin_sum, ratio, out.sum);
    resample(totals->bin_max, ratio, out.max);
    resample(totals->bin_stalled, ratio, out.stalled);
    /* Joined bins may have had different busiest ranks, so the sum of their maxima is a bound. */
    for (int i = 0; i < PM_BINS && ratio < 1; i++) {
        if (out.max[i] > totals->global.useful.max)
            out.max[i] = totals->global.useful.max;
        out.max[i] = pm_larger(out.max[i], out.sum[i] / totals->global.useful.ranks);
    }
    return out;
}

void pm_merge_scaled(struct pm_summary_totals *into, const struct pm_summary_totals *from)
{
    if (!into->nodes)
        into->longest = from->longest;
    double longest = pm_larger(into->longest, from->longest), span = pm_quantile_span(longest);
    double into_ratio = pm_quantile_span(into->longest) / span;
    double from_ratio = pm_quantile_span(from->longest) / span;
    struct timeline ours = timeline_over(into, longest), theirs = timeline_over(from, longest);

    for (int i = 0; i < PM_BINS; i++) {
        into->bin_sum[i] = ours.sum[i] + theirs.sum[i];
        into->bin_stalled[i] = ours.stalled[i] + theirs.stalled[i];
        into->bin_max[i] = pm_larger(ours.max[i], theirs.max[i]);
    }
    for (int i = 0; i < PM_QUANTILE_BINS && into_ratio < 1; i++) {
        uint32_t ranks = into->quantile_bins[i];
        into->quantile_bins[i] = 0;
        into->quantile_bins[(int)(i * into_ratio)] += ranks;
    }
    for (int i = 0; i < PM_QUANTILE_BINS; i++)
        into->quantile_bins[from_ratio < 1 ? (int)(i * from_ratio) : i] += from->quantile_bins[i];
    into->longest = longest;
}
