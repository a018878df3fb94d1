/* The run time on an instant network: between two global collectives, the run takes as long as the
 * rank with the most work there. Waits on other messages are not seen, so this is a lower bound. */
#include <math.h>

#include "lib/model/summary.h"

enum { FEWEST_COLLECTIVES = 10 };

double pm_summary_ideal(const struct pm_summary *summary)
{
    const struct pm_summary_syncs *syncs = &summary->syncs;
    double slowest = 0;

    if (syncs->mismatch || syncs->seen < FEWEST_COLLECTIVES ||
        summary->totals.finished != summary->totals.run.world_size)
        return NAN;
    for (uint32_t i = 0; i < syncs->kept; i++)
        slowest += syncs->sync[i].useful_max;
    if (syncs->kept == syncs->seen)
        return slowest + syncs->tail_max;
    /* The whole run is taken to be as serial as the sample. */
    return summary->totals.global.useful.max * slowest / syncs->sampled_useful_max;
}
