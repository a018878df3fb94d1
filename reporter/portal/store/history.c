#include "reporter/portal/store/history.h"

#include "reporter/analysis/drop.h"
#include "reporter/base/json.h"
#include "reporter/portal/store/order.h"
#include "reporter/portal/store/sql.h"

enum { BINS_MAX = 120, MINUTE = 60, HOUR = 3600, DAY = 24 * HOUR, WEEK = 7 * DAY };
enum { FIRST_MONDAY = 4 * DAY /* of the Unix epoch */ };
/* A drop is looked for among so many jobs, and so many on each side tell what has changed. */
enum { SAMPLED_JOBS = 480, COMPARED_JOBS = 15 };

struct bins {
    int64_t width, edges[BINS_MAX + 1];
    int count, used; /* those that have jobs */
};

static int64_t offset_at(const struct pm_zone *zone, int64_t second)
{
    int i = zone->count - 1;

    while (i > 0 && zone->from[i] > second)
        i--;
    return i < 0 ? 0 : zone->offsets[i];
}

/* The narrowest round width that fits. A reader with a zone gets their own days, and no shorter
 * bins for more than a week. Weeks start on Monday. */
static void lay_out(struct bins *bins, const struct pm_zone *zone, int64_t first, int64_t last)
{
    static const int64_t widths[] = {MINUTE, 10 * MINUTE, HOUR,      6 * HOUR, DAY,
                                     WEEK,   4 * WEEK,    13 * WEEK, 64 * WEEK};
    int64_t offset = offset_at(zone, first);

    for (size_t i = 0; i < sizeof widths / sizeof *widths; i++) {
        int64_t width = bins->width = widths[i], local = first + offset;

        if (zone->count && width < DAY && last - first > WEEK)
            continue;
        local -= (local - FIRST_MONDAY + 64 * 13 * WEEK) % width;
        for (bins->count = 0; bins->count <= BINS_MAX; bins->count++, local += width) {
            int64_t shift = width > HOUR ? offset_at(zone, local - offset_at(zone, local)) : offset;

            bins->edges[bins->count] = local - shift;
            if (bins->count == 0 && bins->edges[0] > first)
                bins->edges[0] = first;
            if (bins->edges[bins->count] > last)
                return;
        }
    }
    bins->count = BINS_MAX;
}

static int64_t start_of_end(const struct pm_selection *selection, bool first)
{
    struct pm_place place = {0};

    pm_order_walk(selection, &(struct pm_walk){.ascending = first, .wanted = 1}, &place);
    return place.started;
}

/* Oldest first: all jobs, or the first few of each bin. Leaves out those that have no efficiency
 * yet, and makes that the figure of the others. */
static size_t sample(const struct pm_selection *selection, const struct bins *bins,
                     struct pm_place *jobs)
{
    bool all = selection->totals.of[PM_SUM_JOBS] <= SAMPLED_JOBS;
    size_t count = 0, kept = 0;

    for (int i = 0; i < (all ? 1 : bins->count); i++) {
        struct pm_walk walk = {.ascending = true, .wanted = SAMPLED_JOBS};

        if (!all) {
            walk.from = bins->edges[i];
            walk.to = bins->edges[i + 1] - 1;
            walk.wanted /= (size_t)bins->used;
        }
        if (count + walk.wanted <= SAMPLED_JOBS)
            count += pm_order_walk(selection, &walk, jobs + count);
    }
    for (size_t i = 0; i < count; i++) {
        sqlite3_stmt *row = pm_db_row(selection->db,
                                      "SELECT efficiency FROM listed WHERE id = ?1 AND status AND "
                                      "efficiency NOT NULL",
                                      "i", jobs[i].id);
        if (row)
            jobs[kept++] = (struct pm_place){pm_db_real(row, 0), jobs[i].started, jobs[i].id};
    }
    return kept;
}

static json_t *traits_of(struct pm_db *db, const struct pm_place *jobs, size_t count)
{
    json_t *all = json_array();

    for (size_t i = 0; i < count; i++) {
        sqlite3_stmt *row =
            pm_db_row(db,
                      "SELECT t.ranks AS ranks, t.nodes AS nodes, r.mpi AS mpi, " PM_SQL_NAME(
                          "l.partition") " AS partition FROM listed l JOIN totals t ON t.id = l.id "
                                         "LEFT JOIN runs r ON r.id = t.main_run WHERE l.id = ?1",
                      "i", jobs[i].id);
        json_t *traits = row ? pm_db_object(row) : json_object(), *hosts = json_array();

        row = pm_db_query(
            db,
            "SELECT " PM_SQL_NAME("name") " FROM tags WHERE id = ?1 AND dimension = ?2 LIMIT 256",
            "in", jobs[i].id, PM_BY_NODE);
        while (pm_db_next(db, row))
            json_array_append_new(hosts, json_string((const char *)sqlite3_column_text(row, 0)));
        json_object_set_new(traits, "hosts", hosts);
        json_array_append_new(all, traits);
    }
    return all;
}

static json_t *find_drop(const struct pm_selection *selection, const struct bins *bins)
{
    struct pm_place jobs[SAMPLED_JOBS] = {0};
    double efficiencies[SAMPLED_JOBS];
    size_t count = sample(selection, bins, jobs);

    for (size_t i = 0; i < count; i++)
        efficiencies[i] = jobs[i].figure;
    struct pm_drop drop = pm_drop_find(efficiencies, count);
    if (!drop.first)
        return json_null();
    size_t earlier = drop.first < COMPARED_JOBS ? drop.first : COMPARED_JOBS;
    size_t later = count - drop.first < COMPARED_JOBS ? count - drop.first : COMPARED_JOBS;
    json_t *before = traits_of(selection->db, jobs + drop.first - earlier, earlier);
    json_t *after = traits_of(selection->db, jobs + drop.first, later);
    json_t *result =
        json_pack("{sI so so so}", "started_unix_s", (json_int_t)jobs[drop.first].started, "before",
                  pm_sums_figure(drop.before), "after", pm_sums_figure(drop.after), "changes",
                  pm_drop_changes(before, after));

    json_decref(before);
    json_decref(after);
    return result;
}

json_t *pm_history(const struct pm_selection *selection, const struct pm_zone *zone)
{
    struct bins bins = {.width = MINUTE};
    json_t *rows = json_array();

    if (selection->totals.of[PM_SUM_JOBS] > 0)
        lay_out(&bins, zone, start_of_end(selection, true), start_of_end(selection, false));
    for (int i = 0; i < bins.count; i++) {
        struct pm_sums sums = pm_selection_sum(selection, bins.edges[i], bins.edges[i + 1] - 1);
        json_t *bin = pm_sums_object(&sums);

        bins.used += sums.of[PM_SUM_JOBS] > 0;
        json_object_set_new(bin, "start_unix_s", json_integer(bins.edges[i]));
        json_array_append_new(rows, bin);
    }
    return json_pack(
        "{so so sI so so}", "totals", pm_sums_object(&selection->totals), "classes",
        pm_sums_classes(&selection->totals), "bin_s", (json_int_t)bins.width, "bins", rows, "drop",
        selection->by_application && bins.used ? find_drop(selection, &bins) : json_null());
}
