#include "reporter/portal/store/ranking.h"

#include <stdlib.h>

#include "reporter/analysis/analysis.h"
#include "reporter/base/json.h"

struct gathering {
    struct pm_map ranks; /* by name */
    bool failed;
};

static void add_to_rank(void *context, int64_t name, const struct pm_sums *sums)
{
    struct gathering *gathering = context;
    struct pm_rank *rank = pm_map_put(&gathering->ranks, 1, (uint64_t)name);

    gathering->failed |= !rank;
    if (rank) {
        rank->name = name;
        pm_sums_add(&rank->sums, sums);
    }
}

static int largest_first(const void *a, const void *b, void *figure)
{
    const struct pm_rank *left = a, *right = b;
    double x = left->sums.of[*(enum pm_figure *)figure],
           y = right->sums.of[*(enum pm_figure *)figure];

    return x != y ? (x < y) - (x > y) : (left->name > right->name) - (left->name < right->name);
}

struct pm_ranking pm_rank_by(const struct pm_selection *selection, enum pm_dimension dimension,
                             enum pm_figure figure)
{
    struct gathering gathering = {.ranks = PM_MAP(struct pm_rank)};

    pm_selection_visit(selection, dimension, add_to_rank, &gathering);
    struct pm_ranking ranking = {
        gathering.failed ? NULL : calloc(gathering.ranks.count + 1, sizeof *ranking.ranks), 0};
    for (const struct pm_rank *rank = NULL;
         ranking.ranks && (rank = pm_map_next(&gathering.ranks, rank));)
        ranking.ranks[ranking.count++] = *rank;
    if (ranking.ranks)
        qsort_r(ranking.ranks, ranking.count, sizeof *ranking.ranks, largest_first, &figure);
    pm_map_clear(&gathering.ranks);
    return ranking;
}

json_t *pm_name_text(struct pm_db *db, int64_t name)
{
    sqlite3_stmt *row = pm_db_row(db, "SELECT text FROM names WHERE id = ?1", "i", name);

    return row ? json_string((const char *)sqlite3_column_text(row, 0)) : json_null();
}

static void keep_those_with_gpus(struct pm_ranking *ranking)
{
    size_t kept = 0;

    for (size_t i = 0; i < ranking->count; i++)
        if (pm_sums_have_gpus(&ranking->ranks[i].sums))
            ranking->ranks[kept++] = ranking->ranks[i];
    ranking->count = kept;
}

json_t *pm_ranking_by_loss(const struct pm_selection *selection, enum pm_dimension dimension,
                           enum pm_figure loss, size_t limit, size_t *count)
{
    struct pm_ranking ranking = pm_rank_by(selection, dimension, loss);
    json_t *rows = ranking.ranks ? json_array() : NULL;
    double lost = 0;

    if (ranking.ranks && loss == PM_SUM_GPU_LOST)
        keep_those_with_gpus(&ranking);
    for (size_t i = 0; ranking.ranks && i < ranking.count; i++)
        lost += ranking.ranks[i].sums.of[loss];
    for (size_t i = 0; ranking.ranks && i < ranking.count && i < limit; i++) {
        const struct pm_rank *rank = &ranking.ranks[i];
        json_t *row = pm_sums_object(&rank->sums);

        json_object_set_new(row, "name", pm_name_text(selection->db, rank->name));
        json_object_set_new(row, "share_of_lost", pm_sums_figure(rank->sums.of[loss] / lost));
        json_array_append_new(rows, row);
    }
    *count = ranking.count;
    free(ranking.ranks);
    return rows;
}

json_t *pm_ranking_of_findings(const struct pm_selection *selection)
{
    struct pm_ranking ranking = pm_rank_by(selection, PM_BY_FINDING, PM_SUM_VALUE);
    json_t *rows = ranking.ranks ? json_array() : NULL;

    for (const struct pm_rank *rank = ranking.ranks; rows && rank < ranking.ranks + ranking.count;
         rank++) {
        json_t *rule = pm_name_text(selection->db, rank->name);
        double cost = rank->sums.of[PM_SUM_VALUE];

        json_array_append_new(
            rows, json_pack("{so ss? so so so so}", "rule", rule, "label",
                            pm_advice_label(json_is_string(rule) ? json_string_value(rule) : ""),
                            "jobs", pm_json_count(rank->sums.of[PM_SUM_JOBS]), "core_hours",
                            pm_sums_figure(cost), "gpu_hours_lost",
                            pm_sums_figure(rank->sums.of[PM_SUM_GPU_LOST]), "share_of_lost",
                            pm_sums_figure(fmin(1, cost / selection->totals.of[PM_SUM_LOST]))));
    }
    free(ranking.ranks);
    return rows;
}
