#include "reporter/portal/store/slow_nodes.h"

#include <stdlib.h>

#include "reporter/analysis/node_speed.h"
#include "reporter/base/json.h"
#include "reporter/portal/store/jobs.h"
#include "reporter/portal/store/ranking.h"

enum { SUSPECTS_MAX = 40, LATEST_JOBS = 200, EVIDENCE_MAX = 10 };

static int by_name(const void *a, const void *b)
{
    const struct pm_rank *left = a, *right = b;

    return (left->name > right->name) - (left->name < right->name);
}

static double jobs_in(const struct pm_ranking *ranking)
{
    double jobs = 0;

    for (size_t i = 0; ranking->ranks && i < ranking->count; i++)
        jobs += ranking->ranks[i].sums.of[PM_SUM_JOBS];
    return jobs;
}

/* The node's latest jobs in which it was compared with others. */
static size_t read_trials(const struct pm_selection *selection, int64_t node,
                          struct pm_node_trial *trials, int64_t *ids)
{
    struct pm_db *db = selection->db;
    sqlite3_stmt *rows = pm_db_query(
        db,
        "SELECT l.user, l.application, s.value, l.id FROM tags s INDEXED BY tags_by_name "
        "CROSS JOIN listed l ON l.id = s.id WHERE s.dimension = ?1 AND s.name = ?2 AND "
        "s.started BETWEEN ?3 AND ?4 AND s.value NOT NULL AND l.whole AND (?5 < 0 OR l.cluster = "
        "?5) "
        "ORDER BY s.started DESC LIMIT ?6",
        "niiiin", PM_BY_NODE, node, selection->from, selection->to, selection->cluster,
        LATEST_JOBS);
    size_t count = 0;

    for (; pm_db_next(db, rows); count++) {
        trials[count] = (struct pm_node_trial){sqlite3_column_int64(rows, 0),
                                               sqlite3_column_int64(rows, 1), pm_db_real(rows, 2)};
        ids[count] = sqlite3_column_int64(rows, 3);
    }
    return count;
}

/* NULL if one user or application explains it. */
static json_t *accuse(const struct pm_selection *selection, const struct pm_rank *slow,
                      double compared)
{
    struct pm_node_trial trials[LATEST_JOBS];
    int64_t ids[LATEST_JOBS];
    size_t count = read_trials(selection, slow->name, trials, ids);
    struct pm_node_verdict verdict = pm_node_judge(trials, count);
    double jobs = slow->sums.of[PM_SUM_JOBS];

    if (!verdict.is_slow)
        return NULL;
    json_t *evidence = json_array();
    for (size_t i = 0; i < count && json_array_size(evidence) < EVIDENCE_MAX; i++) {
        json_t *job =
            trials[i].excess >= PM_SLOW_NODE_EXCESS ? pm_jobs_read(selection->db, ids[i]) : NULL;

        json_object_set_new(job, "slower_by", pm_sums_figure(trials[i].excess));
        json_array_append_new(evidence, job);
    }
    return json_pack("{so so so si si so so}", "host", pm_name_text(selection->db, slow->name),
                     "slow_jobs", pm_json_count(jobs), "compared_jobs", pm_json_count(compared),
                     "users", verdict.users, "applications", verdict.applications, "slower_by",
                     pm_sums_figure(slow->sums.of[PM_SUM_VALUE] / jobs), "jobs", evidence);
}

json_t *pm_slow_nodes(struct pm_db *db, const struct pm_filter *filter)
{
    struct pm_selection selection;

    pm_select(&selection, db, filter);
    struct pm_ranking compared = pm_rank_by(&selection, PM_BY_NODE, PM_SUM_JOBS);
    struct pm_ranking slow = pm_rank_by(&selection, PM_BY_SLOW_NODE, PM_SUM_JOBS);
    json_t *nodes = compared.ranks && slow.ranks ? json_array() : NULL;
    double all = jobs_in(&compared), all_slow = jobs_in(&slow);
    int suspects = 0;

    if (nodes)
        qsort(compared.ranks, compared.count, sizeof *compared.ranks, by_name);
    for (size_t i = 0; nodes && i < slow.count; i++) {
        const struct pm_rank *node = &slow.ranks[i];
        const struct pm_rank *own =
            bsearch(node, compared.ranks, compared.count, sizeof *node, by_name);
        double jobs = own ? own->sums.of[PM_SUM_JOBS] : 0, slow_jobs = node->sums.of[PM_SUM_JOBS];

        if (pm_node_is_suspect(slow_jobs, jobs, all_slow - slow_jobs, all - jobs) &&
            ++suspects <= SUSPECTS_MAX)
            json_array_append_new(nodes, accuse(&selection, node, jobs));
    }
    free(compared.ranks);
    free(slow.ranks);
    return json_pack("{so sI sb}", "nodes", nodes, "compared_nodes", (json_int_t)compared.count,
                     "more", suspects > SUSPECTS_MAX);
}
