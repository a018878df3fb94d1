#include "reporter/portal/store/overview.h"

#include "reporter/portal/store/history.h"
#include "reporter/portal/store/ranking.h"

json_t *pm_overview(struct pm_db *db, const struct pm_filter *filter)
{
    struct pm_selection selection;
    json_t *ranked[PM_BY_APPLICATION + 1];
    size_t counts[PM_BY_APPLICATION + 1];
    enum pm_figure loss = filter->sort == PM_SORT_GPU_LOST ? PM_SUM_GPU_LOST : PM_SUM_LOST;

    pm_select(&selection, db, filter);
    for (enum pm_dimension by = PM_BY_USER; by <= PM_BY_APPLICATION; by++)
        ranked[by] = pm_ranking_by_loss(&selection, by, loss, filter->limit, &counts[by]);
    json_t *overview = pm_history(&selection, &filter->zone);
    json_t *rankings =
        json_pack("{so so so so s{si si si}}", "findings", pm_ranking_of_findings(&selection),
                  "users", ranked[PM_BY_USER], "accounts", ranked[PM_BY_ACCOUNT], "applications",
                  ranked[PM_BY_APPLICATION], "counts", "users", (int)counts[PM_BY_USER], "accounts",
                  (int)counts[PM_BY_ACCOUNT], "applications", (int)counts[PM_BY_APPLICATION]);

    if (json_object_update_new(overview, rankings) == 0)
        return overview;
    json_decref(overview);
    return NULL;
}
