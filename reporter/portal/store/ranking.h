/* The sums of a selection for each name of a dimension. */
#ifndef PM_RANKING_H
#define PM_RANKING_H

#include <stddef.h>

#include "lib/model/map.h"
#include "reporter/portal/store/selection.h"

struct pm_rank {
    int64_t name;
    struct pm_sums sums;
};

struct pm_ranking {
    struct pm_rank *ranks; /* to be freed; NULL if memory ran out */
    size_t count;
};

/* The largest `figure` first. */
struct pm_ranking pm_rank_by(const struct pm_selection *selection, enum pm_dimension dimension,
                             enum pm_figure figure);

/* A name as text, or null. */
json_t *pm_name_text(struct pm_db *db, int64_t name);

/* openapi.yaml's Ranking of up to `limit` users, accounts or applications, by PM_SUM_LOST or
 * PM_SUM_GPU_LOST; `count` tells how many there are. And its Findings. NULL if memory ran out. */
json_t *pm_ranking_by_loss(const struct pm_selection *selection, enum pm_dimension dimension,
                           enum pm_figure loss, size_t limit, size_t *count);
json_t *pm_ranking_of_findings(const struct pm_selection *selection);

#endif
