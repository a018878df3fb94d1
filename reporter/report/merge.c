#include "reporter/report/merge.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "reporter/report/fold.h"
#include "reporter/report/merge_ranks.h"
#include "reporter/report/merge_tables.h"
#include "reporter/report/report.h"
#include "reporter/report/standing.h"

enum { DETAILED_RANKS_MAX = 1024, LINKS_MAX = 8 * DETAILED_RANKS_MAX, RANGES_MAX = 65536 };

struct pm_merge {
    json_t *report; /* a copy of the first part, with the totals of all */
    json_t *tables, *ranges, *links;
    struct pm_rank_merge ranks;
    size_t parts;
    double covered, finished;
    bool any_ended, ranges_unknown;
};

static const struct pm_fold_rule total_rules[] = {
    {"started_unix_s", PM_FOLD_MIN, NULL},
    {"written_unix_s", PM_FOLD_MAX, NULL},
    {"nodes", PM_FOLD_SUM, NULL},
    {"launcher_tasks", PM_FOLD_MAX, NULL},
    {"job.cores", PM_FOLD_MAX, NULL},
    {"time.useful_s", PM_FOLD_SUM, NULL},
    {"time.mpi_s", PM_FOLD_SUM, NULL},
    {"time.io_s", PM_FOLD_SUM, NULL},
    {"time.polling_s", PM_FOLD_SUM, NULL},
    {"time.finalize_wait_s", PM_FOLD_SUM, NULL},
    {"peers.bytes", PM_FOLD_SUM, NULL},
    {"monitor.overhead_s", PM_FOLD_MEAN, NULL},
    {"monitor.overhead", PM_FOLD_MEAN, NULL},
    {"monitor.untimed_polls", PM_FOLD_SUM, NULL},
    {"monitor.dropped.call_sites", PM_FOLD_SUM, NULL},
    {"monitor.dropped.regions", PM_FOLD_SUM, NULL},
    {"monitor.dropped.region_names", PM_FOLD_SUM, NULL},
    {"monitor.dropped.message_sizes", PM_FOLD_SUM, NULL},
    {"monitor.dropped.call_times", PM_FOLD_SUM, NULL},
    {"monitor.dropped.report_rows", PM_FOLD_SUM, NULL},
    {0}};

struct pm_merge *pm_merge_create(void)
{
    struct pm_merge *merge = calloc(1, sizeof *merge);

    if (merge) {
        merge->tables = json_object();
        merge->ranges = json_array();
        merge->links = json_array();
        pm_rank_merge_init(&merge->ranks);
    }
    return merge;
}

void pm_merge_destroy(struct pm_merge *merge)
{
    if (!merge)
        return;
    json_decref(merge->report);
    json_decref(merge->tables);
    json_decref(merge->ranges);
    json_decref(merge->links);
    pm_rank_merge_clear(&merge->ranks);
    free(merge);
}

static void fold_resources(json_t *report, const json_t *part, double share)
{
    static const struct pm_fold_rule rules[] = {{"total", PM_FOLD_SUM, NULL},
                                                {"mean", PM_FOLD_MEAN, NULL},
                                                {"min", PM_FOLD_MIN, NULL},
                                                {"max", PM_FOLD_MAX, "max_rank"},
                                                {0}};
    json_t *resources = json_object_get(report, "resources"), *spread;
    const char *key;

    json_object_foreach(resources, key, spread)
    {
        const json_t *added = json_object_get(json_object_get(part, "resources"), key);

        /* A total over only some of the nodes would pass for that of the run. */
        if (json_object_get(spread, "total") && !json_is_object(added))
            json_object_set_new(resources, key, json_null());
        else if (json_is_object(spread))
            pm_fold(spread, added, rules, share);
    }
    if (json_is_object(resources))
        pm_json_set(resources, "instructions_per_cycle",
                    pm_json_real(pm_json_number(resources, "instructions.total") /
                                 pm_json_number(resources, "cycles.total")));
}

static int check_same_run(const json_t *a, const json_t *b, struct pm_error *error)
{
    if (pm_json_text_is(a, "run_id", pm_json_text_or(b, "run_id", "")) &&
        pm_json_number(a, "ranks") == pm_json_number(b, "ranks"))
        return 0;
    return pm_fail(error, "these are not parts of one run: run_id or ranks differ");
}

int pm_merge_add(struct pm_merge *merge, const json_t *part, struct pm_error *error)
{
    double covered = pm_report_covered(part), share = covered / (merge->covered + covered);
    json_t *ranges = pm_json_get(part, "coverage.ranges"),
           *links = pm_json_get(part, "peers.links");

    if (merge->report && check_same_run(merge->report, part, error) < 0)
        return -1;
    if (merge->covered + covered > pm_json_number(part, "ranks"))
        return pm_fail(error, "the parts cover some ranks twice");
    if (merge->report) {
        pm_fold(merge->report, part, total_rules, share);
        fold_resources(merge->report, part, share);
        /* Every part notes the trace's folder, and at most one has converted it. */
        if (json_array_size(pm_json_get(part, "trace.files")))
            pm_json_set(merge->report, "trace", json_deep_copy(json_object_get(part, "trace")));
    } else if (!(merge->report = json_deep_copy(part))) {
        return pm_fail(error, "out of memory");
    }
    merge->parts++;
    merge->covered += covered;
    merge->finished += pm_json_number_or(part, "coverage.finished",
                                         pm_json_text_is(part, "status", "complete") ? covered : 0);
    merge->any_ended |= !pm_json_text_is(part, "status", "running");
    merge->ranges_unknown |= !json_is_array(ranges);
    merge->ranges_unknown |= json_array_size(merge->ranges) > RANGES_MAX;
    if (!merge->ranges_unknown)
        json_array_extend(merge->ranges, ranges);
    for (size_t i = 0; i < json_array_size(links) && json_array_size(merge->links) < LINKS_MAX; i++)
        json_array_append_new(merge->links, json_deep_copy(json_array_get(links, i)));
    pm_table_merge_add(merge->tables, part);
    pm_rank_merge_add(&merge->ranks, part);
    return 0;
}

static void set_coverage(struct pm_merge *merge)
{
    json_int_t ranks = pm_json_number(merge->report, "ranks");
    json_t *ranges = json_null();

    pm_ranges_tidy(merge->ranges);
    if (merge->covered == (double)ranks)
        ranges = json_pack("[[iI]]", 0, ranks - 1);
    else if (!merge->ranges_unknown && json_array_size(merge->ranges) <= DETAILED_RANKS_MAX)
        ranges = json_incref(merge->ranges);
    pm_json_set(merge->report, "coverage",
                json_pack("{so so so sn}", "ranks", pm_json_count(merge->covered), "ranges", ranges,
                          "finished", pm_json_count(merge->finished), "part"));
}

json_t *pm_merge_finish(struct pm_merge *merge)
{
    /* What was concluded from the first part alone. */
    static const char *const stale[] = {"cores",  "core_hours", "core_hours_lost", "verdict",
                                        "advice", "placement",  "rank_order"};
    json_t *report = merge->report;
    double ranks = pm_json_number(report, "ranks");

    if (!report)
        return NULL;
    set_coverage(merge);
    pm_json_set(report, "status",
                json_string(merge->finished == ranks ? "complete"
                            : merge->any_ended       ? "partial"
                                                     : "running"));
    if (merge->parts == 1)
        return json_incref(report);
    for (size_t i = 0; i < sizeof stale / sizeof *stale; i++)
        json_object_del(report, stale[i]);
    pm_json_set(report, "split", json_null());
    if (ranks > DETAILED_RANKS_MAX)
        pm_json_set(report, "peers", json_null());
    else if (json_array_size(merge->links))
        pm_json_set(report, "peers.links", json_incref(merge->links));
    pm_table_merge_finish(merge->tables, report);
    pm_rank_merge_finish(&merge->ranks, report);
    return json_incref(report);
}

static int finality(const json_t *part)
{
    return pm_json_text_is(part, "status", "complete") +
           !pm_json_text_is(part, "status", "running");
}

/* The part that knows best comes first. */
static int by_authority(const void *a, const void *b)
{
    const json_t *left = *(json_t *const *)a, *right = *(json_t *const *)b;
    int order = finality(right) - finality(left);

    if (!order)
        order = pm_json_compare_down(a, b, "written_unix_s", "coverage.part");
    return order ? order : pm_json_compare_down(a, b, "time.useful_s", "coverage.ranks");
}

static double first_rank(const json_t *part)
{
    const json_t *first_range = json_array_get(pm_json_get(part, "coverage.ranges"), 0);

    return json_number_value(json_array_get(first_range, 0));
}

static int by_first_rank(const void *a, const void *b)
{
    double more = first_rank(*(json_t *const *)a) - first_rank(*(json_t *const *)b);

    return more != 0 ? (more > 0 ? 1 : -1) : by_authority(a, b);
}

/* One part for each node, in the order of their ranks. */
static json_t *choose(const json_t *parts)
{
    json_t *sorted = json_copy((json_t *)parts), *chosen = json_array(), *seen = json_object();
    json_t *part;
    double covered = 0;
    size_t index;

    pm_json_sort(sorted, by_authority);
    json_array_foreach(sorted, index, part)
    {
        char lowest[32];

        snprintf(lowest, sizeof lowest, "rank %.0f", first_rank(part));
        const char *host = pm_json_text_or(part, "coverage.part", lowest);
        bool located = json_array_size(pm_json_get(part, "coverage.ranges"));

        if (json_object_get(seen, host) || (located && json_object_get(seen, lowest)) ||
            covered + pm_report_covered(part) > pm_json_number(part, "ranks"))
            continue;
        json_object_set(seen, host, json_true());
        if (located)
            json_object_set(seen, lowest, json_true());
        covered += pm_report_covered(part);
        json_array_append(chosen, part);
    }
    pm_json_sort(chosen, by_first_rank);
    json_decref(seen);
    json_decref(sorted);
    return chosen;
}

json_t *pm_report_merge(const json_t *parts, struct pm_error *error)
{
    struct pm_merge *merge = pm_merge_create();
    json_t *chosen = choose(parts), *report = NULL;
    int status = merge ? 0 : pm_fail(error, "out of memory");

    for (size_t i = 1; status == 0 && i < json_array_size(parts); i++)
        status = check_same_run(json_array_get(parts, 0), json_array_get(parts, i), error);
    for (size_t i = 0; status == 0 && i < json_array_size(chosen); i++)
        status = pm_merge_add(merge, json_array_get(chosen, i), error);
    if (status == 0 && !(report = pm_merge_finish(merge)))
        pm_fail(error, "there are no parts to merge");
    json_decref(chosen);
    pm_merge_destroy(merge);
    return report;
}
