#include "reporter/report/merge.h"

#include <math.h>
#include <stdlib.h>

#include "lib/model/hash.h"
#include "lib/model/map.h"
#include "lib/model/merge.h"
#include "reporter/report/fold.h"
#include "reporter/report/merge_profile.h"
#include "reporter/report/read.h"
#include "reporter/report/render.h"
#include "reporter/report/standing.h"

enum { SITE_NAMES_MAX = 8 * PM_SITES, RANGES_MAX = 65536 };

/* A summary has zeros for what a part does not say, so each of these keys of the merged report is
 * null unless all parts have the key beside it. */
static const char *const needs[][2] = {{"time.polling_unclear_s", "time.polling_unclear_s"},
                                       {"time.work_between_polls_s", "time.work_between_polls_s"},
                                       {"time.other_threads_mpi_s", "time.other_threads_mpi_s"},
                                       {"time.unclassified_s", "time.unclassified_s"},
                                       {"time", "time"},
                                       {"timeline", "timeline"},
                                       {"useful_quantiles_s", "per_rank"}};
enum { NEEDS = sizeof needs / sizeof *needs };

struct pm_merge {
    struct pm_summary sum, part;
    json_t *report;           /* a copy of the first part, which gives the names */
    struct pm_map site_names; /* the first row of each site, by the key that it has in `sum` */
    json_t *ranges, *standing;
    struct pm_profile_merge profile;
    size_t parts;
    double dropped_rows;
    bool any_ended, ranges_unknown, lacks[NEEDS];
};

struct pm_merge *pm_merge_create(void)
{
    struct pm_merge *merge = calloc(1, sizeof *merge);

    if (merge) {
        merge->site_names = (struct pm_map)PM_MAP(json_t *);
        merge->ranges = json_array();
        merge->standing = json_object();
    }
    return merge;
}

void pm_merge_destroy(struct pm_merge *merge)
{
    if (!merge)
        return;
    for (json_t **row = NULL; (row = pm_map_next(&merge->site_names, (void *)row));)
        json_decref(*row);
    pm_map_clear(&merge->site_names);
    json_decref(merge->report);
    json_decref(merge->ranges);
    json_decref(merge->standing);
    pm_profile_merge_clear(&merge->profile);
    free(merge);
}

/* A report has no path of a site's module, so a hash of the site's names stands in for it. */
static void add_site(struct pm_merge *merge, const json_t *row)
{
    static const char *const identity[] = {"call", "module", "offset", "file", "line", NULL};
    char *names = pm_fold_key(row, identity);
    struct pm_site_sum site = {.module = pm_hash_text(0, names ? names : "", SIZE_MAX),
                               .ranks = (uint64_t)pm_json_number_or(row, "ranks", 0),
                               .sum = pm_read_call_sum(row),
                               .standing = (uint64_t)pm_json_number_or(row, "standing", 0)};
    json_t **kept = merge->site_names.count < SITE_NAMES_MAX
                        ? pm_map_put(&merge->site_names, site.module, 0)
                        : pm_map_get(&merge->site_names, site.module, 0);

    if (kept && !*kept)
        *kept = json_deep_copy(row);
    if (kept && *kept)
        pm_merge_site(&merge->sum.sites, &site);
    else
        merge->sum.sites.dropped_calls += site.sum.count;
    free(names);
}

static json_t *render_sites(const struct pm_merge *merge)
{
    json_t *rows = json_array();

    for (uint32_t i = 0; i < merge->sum.sites.sites; i++) {
        const struct pm_site_sum *site = &merge->sum.sites.site[i];
        json_t *row = *(json_t **)pm_map_get(&merge->site_names, site->module, 0);

        pm_json_set(row, "ranks", pm_json_count((double)site->ranks));
        if (site->standing)
            pm_json_set(row, "standing", pm_json_count((double)site->standing));
        json_array_append(rows, pm_render_call_sum(row, &site->sum));
    }
    pm_render_sort_sites(rows);
    return rows;
}

static int check_same_run(const json_t *a, const json_t *b, struct pm_error *error)
{
    if (pm_json_text_is(a, "run_id", pm_json_text_or(b, "run_id", "")) &&
        pm_json_number(a, "ranks") == pm_json_number(b, "ranks"))
        return 0;
    return pm_fail(error, "these are not parts of one run: run_id or ranks differ");
}

static void add_beside_summary(struct pm_merge *merge, const json_t *part)
{
    static const struct pm_fold_rule rules[] = {{"started_unix_s", PM_FOLD_MIN, NULL},
                                                {"written_unix_s", PM_FOLD_MAX, NULL},
                                                {"launcher_tasks", PM_FOLD_MAX, NULL},
                                                {"job.cores", PM_FOLD_MAX, NULL},
                                                {0}};
    json_t *ranges = pm_json_get(part, "coverage.ranges");

    pm_fold(merge->report, part, rules);
    /* Every part notes the trace's folder, and at most one has converted it. */
    if (json_array_size(pm_json_get(part, "trace.files")))
        pm_json_set(merge->report, "trace", json_deep_copy(pm_json_get(part, "trace")));
    merge->dropped_rows += pm_json_number_or(part, "monitor.dropped.report_rows", 0);
    merge->any_ended |= pm_report_status(part) != PM_STATUS_RUNNING;
    merge->ranges_unknown |= !json_is_array(ranges) || json_array_size(merge->ranges) > RANGES_MAX;
    if (!merge->ranges_unknown)
        json_array_extend(merge->ranges, ranges);
    for (int i = 0; i < NEEDS; i++) {
        const json_t *value = pm_json_get(part, needs[i][1]);
        merge->lacks[i] |= !value || json_is_null(value);
    }
    if (pm_json_number(part, "ranks") > PM_RANK_ROWS)
        pm_standing_add(merge->standing, part);
    pm_profile_merge_add(&merge->profile, part);
}

int pm_merge_add(struct pm_merge *merge, const json_t *part, struct pm_error *error)
{
    const json_t *sites = pm_json_get(part, "sites");

    if (merge->report && check_same_run(merge->report, part, error) < 0)
        return -1;
    if (merge->sum.totals.global.useful.ranks + pm_report_covered(part) >
        pm_json_number(part, "ranks"))
        return pm_fail(error, "the parts cover some ranks twice");
    if (!merge->report && !(merge->report = json_deep_copy(part)))
        return pm_fail(error, "out of memory");
    merge->parts++;
    merge->dropped_rows += pm_read_summary(part, &merge->part);
    pm_summary_merge(&merge->sum, &merge->part);
    for (size_t i = 0; i < json_array_size(sites); i++)
        add_site(merge, json_array_get(sites, i));
    add_beside_summary(merge, part);
    return 0;
}

static void set_coverage(struct pm_merge *merge)
{
    const struct pm_summary_totals *totals = &merge->sum.totals;
    int covered = totals->global.useful.ranks, world = totals->run.world_size;
    enum pm_status status = totals->finished == world ? PM_STATUS_COMPLETE
                            : merge->any_ended        ? PM_STATUS_PARTIAL
                                                      : PM_STATUS_RUNNING;
    json_t *ranges = json_null();

    pm_ranges_tidy(merge->ranges);
    if (covered == world)
        ranges = json_pack("[[ii]]", 0, world - 1);
    else if (!merge->ranges_unknown && json_array_size(merge->ranges) <= PM_RANK_ROWS)
        ranges = json_incref(merge->ranges);
    pm_json_set(merge->report, "coverage",
                json_pack("{si so si sn}", "ranks", covered, "ranges", ranges, "finished",
                          totals->finished, "part"));
    pm_json_set(merge->report, "status", json_string(pm_status_names[status]));
}

json_t *pm_merge_finish(struct pm_merge *merge)
{
    /* What was concluded from the first part alone. */
    static const char *const stale[] = {"cores",      "core_hours", "core_hours_lost", "verdict",
                                        "advice",     "placement",  "rank_order",      "standing",
                                        "work_share", "main_loss"};
    json_t *report = merge->report;

    if (!report)
        return NULL;
    set_coverage(merge);
    if (merge->parts == 1)
        return json_incref(report);
    for (size_t i = 0; i < sizeof stale / sizeof *stale; i++)
        json_object_del(report, stale[i]);
    pm_render_figures(report, &merge->sum);
    pm_json_set(report, "sites", render_sites(merge));
    for (int i = 0; i < NEEDS; i++)
        if (merge->lacks[i])
            pm_json_set(report, needs[i][0], json_null());
    if (merge->dropped_rows > 0)
        pm_json_set(report, "monitor.dropped.report_rows", pm_json_count(merge->dropped_rows));
    if (merge->sum.totals.run.world_size > PM_RANK_ROWS)
        pm_json_set(report, "standing", pm_standing_rows(merge->standing));
    pm_profile_merge_finish(&merge->profile, report);
    return json_incref(report);
}

struct pm_precedence pm_precedence_of(const json_t *report)
{
    return (struct pm_precedence){pm_report_status(report), pm_report_covered(report),
                                  !pm_json_text(report, "coverage.part"),
                                  pm_json_number_or(report, "written_unix_s", 0),
                                  pm_json_number(pm_report_global(report), "elapsed_s")};
}

int pm_precedence_compare(const struct pm_precedence *a, const struct pm_precedence *b)
{
    /* A finished run's own report has more than a merge of its parts, such as a trace's replay. */
    double differences[] = {(double)a->status - b->status, a->covered - b->covered,
                            a->status == PM_STATUS_COMPLETE ? a->is_whole - b->is_whole : 0,
                            a->written - b->written, a->elapsed - b->elapsed};

    for (size_t i = 0; i < sizeof differences / sizeof *differences; i++)
        if (differences[i] != 0)
            return differences[i] > 0 ? 1 : -1;
    return 0;
}

/* The part that takes precedence comes first. */
static int by_precedence(const void *a, const void *b)
{
    struct pm_precedence left = pm_precedence_of(*(json_t *const *)a);
    struct pm_precedence right = pm_precedence_of(*(json_t *const *)b);
    int order = pm_precedence_compare(&right, &left);

    return order ? order : pm_json_compare_down(a, b, "time.useful_s", "coverage.part");
}

static double first_rank(const json_t *part)
{
    const json_t *first_range = json_array_get(pm_json_get(part, "coverage.ranges"), 0);

    return json_number_value(json_array_get(first_range, 0));
}

static int by_first_rank(const void *a, const void *b)
{
    double more = first_rank(*(json_t *const *)a) - first_rank(*(json_t *const *)b);

    return more != 0 ? (more > 0 ? 1 : -1) : by_precedence(a, b);
}

/* One part for each node, in the order of their ranks. */
static json_t *choose(const json_t *parts)
{
    json_t *sorted = json_copy((json_t *)parts), *chosen = json_array(), *seen = json_object();
    json_t *part;
    double covered = 0;
    size_t index;

    pm_json_sort(sorted, by_precedence);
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
