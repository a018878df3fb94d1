/* The steps that merging two summaries and adding a page to one have in common. */
#ifndef PM_MERGE_H
#define PM_MERGE_H

#include "lib/model/summary.h"

static inline double pm_larger(double a, double b)
{
    return a > b ? a : b;
}

static inline double pm_smaller(double a, double b)
{
    return a < b ? a : b;
}

static inline struct pm_spread pm_spread_of(double value, int rank)
{
    return (struct pm_spread){value, value, value, 1, rank};
}

void pm_merge_spread(struct pm_spread *into, const struct pm_spread *from);
void pm_merge_call(struct pm_call_sum *into, const struct pm_call_sum *from);
void pm_merge_region(struct pm_region_sum *into, const struct pm_region_sum *from);
void pm_merge_row(struct pm_rank_row *into, const struct pm_rank_row *from);
void pm_merge_sync(struct pm_sync_sum *into, const struct pm_sync_sum *from, bool first);
void pm_merge_run(struct pm_summary_totals *into, const struct pm_run_info *run, int rank,
                  const char *host);
void pm_merge_node(struct pm_summary_totals *into, const struct pm_node_row *node);

/* Merges `longest` and what is scaled to it. Call it before the other totals are merged. */
void pm_merge_scaled(struct pm_summary_totals *into, const struct pm_summary_totals *from);

/* Offers one rank to each of the two lists. */
void pm_merge_outliers(struct pm_summary_totals *into, const struct pm_outlier *slow,
                       const struct pm_outlier *fast);

void pm_merge_module(struct pm_summary_sites *into, const char *path);
void pm_merge_site(struct pm_summary_sites *into, const struct pm_site_sum *site);

/* Returns the region's index, or -1 if it was dropped. `hint` is where to look first. */
int pm_merge_named_region(struct pm_summary_regions *into, const struct pm_named_region *region,
                          uint32_t hint);

#endif
