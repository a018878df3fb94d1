#include "reporter/analysis/node_speed.h"

#include <math.h>
#include <stdlib.h>

#include "reporter/analysis/median.h"
#include "reporter/base/json.h"
#include "reporter/report/report.h"

enum { NODES_MAX = 256, RANKS_MAX = 1024 };
enum { SLOW_JOBS_MIN = 3, ONE_IN = 3, TIMES_THE_OTHERS = 3 };
/* A shorter run, or one that is in MPI for longer, leaves too little work to compare. */
static const double SECONDS_MIN = 0.5, WORK_SHARE_MIN = 0.2;

struct node {
    const char *host;
    double ranks, seconds;
    bool is_comparable;
};

/* A slow node slows all its ranks, while a program gives more work to a few, and mostly to rank 0.
 * So the median rank stands for its node. Without one, rank 0's node is not judged. */
static struct node read_node(const json_t *row, const json_t *by_host)
{
    struct node node = {pm_json_text(row, "host"), pm_json_number(row, "ranks"),
                        pm_json_number(row, "useful_s"), false};
    const json_t *ranks = json_object_get(by_host, node.host);
    double seconds[RANKS_MAX];
    size_t count = 0;

    for (size_t i = 0; i < json_array_size(ranks) && i < RANKS_MAX; i++)
        if (pm_json_number(json_array_get(ranks, i), "useful_s") >= 0)
            seconds[count++] = pm_json_number(json_array_get(ranks, i), "useful_s");
    bool has_median = count >= 3 && (double)count == node.ranks;
    if (has_median)
        node.seconds = pm_median(seconds, count);
    if (pm_json_number_or(row, "count", 1) > 1)
        node.seconds = NAN;
    node.is_comparable = has_median || pm_json_number(row, "first_rank") != 0;
    return node;
}

/* Ranks that have more of a node to themselves are quicker, so only equally full nodes count. */
static double excess_of(const struct node *nodes, size_t count, size_t own, double elapsed)
{
    double others[NODES_MAX];
    size_t peers = 0;

    for (size_t i = 0; i < count; i++)
        if (i != own && nodes[i].ranks == nodes[own].ranks && nodes[i].seconds > 0)
            others[peers++] = nodes[i].seconds;
    double usual = pm_median(others, peers);

    return nodes[own].is_comparable && fmax(usual, nodes[own].seconds) >= WORK_SHARE_MIN * elapsed
               ? nodes[own].seconds / usual - 1
               : NAN;
}

json_t *pm_node_excesses(const json_t *report)
{
    const json_t *rows = json_object_get(report, "per_node");
    json_t *by_host = pm_json_group(json_object_get(report, "per_rank"), "host");
    json_t *excesses = json_object();
    double elapsed = pm_json_number(pm_report_global(report), "elapsed_s");
    bool is_fair = pm_json_text_is(report, "status", "complete") && elapsed >= SECONDS_MIN;
    struct node nodes[NODES_MAX];
    size_t count = 0;

    for (size_t i = 0; i < json_array_size(rows) && count < NODES_MAX; i++)
        if (pm_json_text(json_array_get(rows, i), "host"))
            nodes[count++] = read_node(json_array_get(rows, i), by_host);
    for (size_t i = 0; i < count; i++) {
        double excess = is_fair ? excess_of(nodes, count, i, elapsed) : NAN;

        json_object_set_new(excesses, nodes[i].host,
                            pm_json_real(excess > 100 ? 100 : round(1000 * excess) / 1000));
    }
    json_decref(by_host);
    return excesses;
}

bool pm_node_is_suspect(double slow, double jobs, double others_slow, double others_jobs)
{
    return slow >= SLOW_JOBS_MIN && ONE_IN * slow >= jobs &&
           slow * others_jobs >= TIMES_THE_OTHERS * others_slow * jobs;
}

static int64_t name_in(const struct pm_node_trial *trial, bool of_user)
{
    return of_user ? trial->user : trial->application;
}

/* Whether the node is slow often enough also without the jobs of any one name. Counts the names. */
static bool is_slow_without_any_one(const struct pm_node_trial *trials, size_t count, bool of_user,
                                    int *names)
{
    bool stands = true;

    for (size_t i = 0; i < count; i++) {
        size_t others = 0, slow = 0;
        bool is_new = trials[i].excess >= PM_SLOW_NODE_EXCESS;

        for (size_t j = 0; is_new && j < count; j++) {
            bool is_same = name_in(&trials[j], of_user) == name_in(&trials[i], of_user);
            bool was_slow = trials[j].excess >= PM_SLOW_NODE_EXCESS;

            is_new = !(is_same && was_slow && j < i);
            others += !is_same;
            slow += !is_same && was_slow;
        }
        *names += is_new;
        stands &= !is_new || (slow >= SLOW_JOBS_MIN - 1 && ONE_IN * slow >= others);
    }
    return stands && *names > 0;
}

struct pm_node_verdict pm_node_judge(const struct pm_node_trial *trials, size_t count)
{
    struct pm_node_verdict verdict = {0};
    bool across_users = is_slow_without_any_one(trials, count, true, &verdict.users);

    verdict.is_slow =
        is_slow_without_any_one(trials, count, false, &verdict.applications) && across_users;
    return verdict;
}
