/* The half of a merge that follows ranks, nodes and time: what cannot simply be added up. */
#ifndef PM_MERGE_RANKS_H
#define PM_MERGE_RANKS_H

#include <jansson.h>

struct pm_rank_merge {
    json_t *ranks;    /* rows of per_rank, by their first rank, or by their group */
    json_t *standing; /* see pm_standing_add */
    json_t *useful;   /* of each row that came: [useful_s, count] */
    json_t *nodes, *slowest, *fastest;
    json_t *timelines; /* of each part: [ranks, bin_s, mean, max, mean, max, ...] */
};

void pm_rank_merge_init(struct pm_rank_merge *merge);
void pm_rank_merge_clear(struct pm_rank_merge *merge);
void pm_rank_merge_add(struct pm_rank_merge *merge, const json_t *part);

/* Sets the tables of `report`, whose regions are merged already. */
void pm_rank_merge_finish(struct pm_rank_merge *merge, json_t *report);

#endif
