#include "reporter/portal/store/order.h"

#include "reporter/base/text.h"

/* To pass an entry of an index takes about this share of the time that reading a row does. */
#define ENTRY_COST 0.1

static const char *const columns[] = {
    [PM_SORT_STARTED] = "started",       [PM_SORT_EFFICIENCY] = "efficiency",
    [PM_SORT_CORE_HOURS] = "core_hours", [PM_SORT_LOST] = "lost",
    [PM_SORT_ELAPSED] = "elapsed",       [PM_SORT_RANKS] = "ranks",
    [PM_SORT_GPU_LOST] = "gpu_lost"};

/* Either all matches are found and sorted, or an index in the wanted order is read until enough of
 * them have come. That is quicker if they are many. */
static struct pm_path choose_path(const struct pm_selection *s, const struct pm_walk *walk)
{
    double part = fmin(1, (double)(walk->skipped + walk->wanted) / s->totals.of[PM_SUM_JOBS]);
    struct pm_path ordered = s->shortest_dated;

    if (walk->sort != PM_SORT_STARTED) {
        double all = (double)pm_db_integer(s->db, "SELECT max(id) FROM listed", "");

        ordered = (struct pm_path){.dated = "l", .rows = ENTRY_COST * all + s->in_period};
        snprintf(ordered.from, sizeof ordered.from,
                 "listed l INDEXED BY listed_by_%s WHERE l.started BETWEEN ?1 AND ?2",
                 columns[walk->sort]);
    }
    return part * ordered.rows < s->shortest.rows || (walk->to && walk->sort == PM_SORT_STARTED)
               ? ordered
               : s->shortest;
}

static sqlite3_stmt *query(const struct pm_selection *s, const struct pm_walk *walk, bool measured)
{
    const struct pm_path path = choose_path(s, walk);
    const char *table = path.dated ? path.dated : "l", *way = walk->ascending ? "ASC" : "DESC";
    bool by_start = walk->sort == PM_SORT_STARTED;
    bool resumes = walk->after.id && measured == !isnan(walk->after.figure);
    int64_t from = walk->from > s->from ? walk->from : s->from;
    int64_t to = walk->to && walk->to < s->to ? walk->to : s->to;
    struct pm_phrase figure = pm_text_format("%s.%s", by_start ? table : "l", columns[walk->sort]);
    struct pm_phrase first = by_start || !measured ? (struct pm_phrase){""} : figure;
    struct pm_phrase after = pm_text_format("AND (%s%s%s.started, %s.id) %c (%s?5, ?6)", first.text,
                                            *first.text ? ", " : "", table, table,
                                            walk->ascending ? '>' : '<', *first.text ? "?4, " : "");
    struct pm_phrase rest = pm_text_format(
        "AND l.%s AND %s IS %s NULL %s ORDER BY %s %s%s %s.started %s, %s.id %s LIMIT %zu",
        s->by_application ? "share" : "whole", figure.text, measured ? "NOT" : "",
        resumes ? after.text : "", first.text, *first.text ? way : "", *first.text ? "," : "",
        table, way, table, way, walk->skipped + walk->wanted);

    if (resumes && by_start)
        *(walk->ascending ? &from : &to) = walk->after.started;
    sqlite3_stmt *rows = pm_selection_query(
        s, &path, from, to, pm_text_format("%s, %s.started, l.id", figure.text, table).text, "",
        rest.text);
    if (rows && resumes) {
        sqlite3_bind_double(rows, 4, walk->after.figure);
        sqlite3_bind_int64(rows, 5, walk->after.started);
        sqlite3_bind_int64(rows, 6, walk->after.id);
    }
    return rows;
}

size_t pm_order_walk(const struct pm_selection *selection, const struct pm_walk *walk,
                     struct pm_place *places)
{
    bool is_past_measured = walk->after.id && isnan(walk->after.figure);
    int passes = walk->sort == PM_SORT_EFFICIENCY ? 2 : 1;
    size_t seen = 0, end = walk->skipped + walk->wanted;

    if (selection->totals.of[PM_SUM_JOBS] <= (double)walk->skipped)
        return 0;
    for (int pass = is_past_measured; pass < passes && seen < end; pass++) {
        sqlite3_stmt *rows = query(selection, walk, pass == 0);

        for (; seen < end && pm_db_next(selection->db, rows); seen++)
            if (seen >= walk->skipped)
                places[seen - walk->skipped] =
                    (struct pm_place){pm_db_real(rows, 0), sqlite3_column_int64(rows, 1),
                                      sqlite3_column_int64(rows, 2)};
    }
    return seen > walk->skipped ? seen - walk->skipped : 0;
}
