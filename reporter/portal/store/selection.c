#include "reporter/portal/store/selection.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "reporter/analysis/node_speed.h"
#include "reporter/base/text.h"
#include "reporter/portal/store/sql.h"

#define LAST_SECOND INT64_C(4294967295)

/* Where `sums` does not tell how many jobs meet a condition, this many are counted at most. */
enum { COUNTED_MAX = 100000 };

/* Of `listed`, which has an index for each. */
static const char *const columns[PM_BY_FINDING] = {
    [PM_BY_NOTHING] = "0",       [PM_BY_USER] = "user",
    [PM_BY_ACCOUNT] = "account", [PM_BY_APPLICATION] = "application",
    [PM_BY_STATE] = "state",     [PM_BY_STATUS] = "status",
    [PM_BY_LOSS] = "loss",       [PM_BY_EFFICIENCY] = "round(100 * efficiency)"};

sqlite3_stmt *pm_selection_query(const struct pm_selection *selection, const struct pm_path *path,
                                 int64_t from, int64_t to, const char *wanted, const char *join,
                                 const char *rest)
{
    const char *where = strstr(path->from, " WHERE ");
    char sql[4096];

    snprintf(sql, sizeof sql, "SELECT %s FROM %.*s %s%s%s %s", wanted, (int)(where - path->from),
             path->from, join, where, selection->where, rest);
    return pm_db_query_built(selection->db, sql, selection->job ? "iit" : "ii", from, to,
                             selection->job);
}

static void visit_all(struct pm_db *db, sqlite3_stmt *rows, pm_sums_visitor *visit, void *context)
{
    while (pm_db_next(db, rows)) {
        struct pm_sums sums = pm_sums_read(rows, 1);
        visit(context, sqlite3_column_int64(rows, 0), &sums);
    }
}

static void visit_rows(const struct pm_selection *selection, enum pm_dimension dimension,
                       int64_t from, int64_t to, pm_sums_visitor *visit, void *context)
{
    /* A path that knows no dates would pass all its rows for each short period. */
    const struct pm_path *path = from <= selection->from && to >= selection->to
                                     ? &selection->shortest
                                     : &selection->shortest_dated;
    bool is_tag = dimension >= PM_BY_FINDING;
    bool shares = selection->by_application || dimension == PM_BY_APPLICATION;
    struct pm_phrase wanted = is_tag
                                  ? pm_text_format("t.name, " PM_SQL_FIGURES ", t.value")
                                  : pm_text_format("%s, " PM_SQL_FIGURES ", 0", columns[dimension]);
    struct pm_phrase rest = pm_text_format("AND l.%s", shares ? "share" : "whole");

    if (is_tag)
        rest = pm_text_format("%s AND t.id = l.id AND t.dimension = %d AND t.value >= %g",
                              rest.text, dimension == PM_BY_FINDING ? PM_BY_FINDING : PM_BY_NODE,
                              dimension == PM_BY_SLOW_NODE ? PM_SLOW_NODE_EXCESS : -1.0);
    visit_all(selection->db,
              pm_selection_query(selection, path, from, to, wanted.text,
                                 is_tag ? "CROSS JOIN tags t" : "", rest.text),
              visit, context);
}

/* Covers the time with the longest periods that fit, and the rest with rows. */
static void visit_periods(const struct pm_selection *s, enum pm_dimension dimension, int64_t from,
                          int64_t to, pm_sums_visitor *visit, void *context)
{
    enum pm_dimension summed = s->conditions ? s->dimension : dimension;

    for (int64_t at = from, next; at <= to; at = next) {
        int level = PM_LEVELS - 1;

        while (level >= 0 && (at % pm_period_seconds(level) ||
                              (to < LAST_SECOND && at + pm_period_seconds(level) > to + 1)))
            level--;
        int64_t width = pm_period_seconds(level < 0 ? 0 : level);
        next = at - at % width + width;
        if (level < 0)
            visit_rows(s, dimension, at, next <= to ? next - 1 : to, visit, context);
        else
            visit_all(s->db,
                      pm_sums_query(s->db, level, at / width, summed, s->low, s->high, s->cluster,
                                    s->partition),
                      visit, context);
    }
}

static void visit_between(const struct pm_selection *s, enum pm_dimension dimension, int64_t from,
                          int64_t to, pm_sums_visitor *visit, void *context)
{
    from = from > s->from ? from : s->from;
    to = to < s->to ? to : s->to;
    if (!s->conditions || (s->conditions == 1 && s->dimension &&
                           (dimension == s->dimension || dimension == PM_BY_NOTHING)))
        visit_periods(s, dimension, from, to, visit, context);
    else if (from <= to)
        visit_rows(s, dimension, from, to, visit, context);
}

void pm_selection_visit(const struct pm_selection *selection, enum pm_dimension dimension,
                        pm_sums_visitor *visit, void *context)
{
    visit_between(selection, dimension, 0, LAST_SECOND, visit, context);
}

static void add_to(void *total, int64_t name, const struct pm_sums *sums)
{
    (void)name;
    pm_sums_add(total, sums);
}

struct pm_sums pm_selection_sum(const struct pm_selection *selection, int64_t from, int64_t to)
{
    struct pm_sums total = {0};

    visit_between(selection, PM_BY_NOTHING, from, to, add_to, &total);
    return total;
}

/* About how many jobs have these names in the period, or `ever`. It takes whole hours. */
static double estimate(const struct pm_selection *s, enum pm_dimension dimension, int64_t low,
                       int64_t high, bool ever)
{
    struct pm_selection plain = *s;
    struct pm_sums total = {0};
    int64_t hour = pm_period_seconds(0), to = s->to - s->to % hour + hour - 1;

    plain.conditions = 0;
    plain.low = low, plain.high = high;
    if (dimension)
        plain.cluster = plain.partition = -1;
    visit_periods(&plain, dimension, ever ? 0 : s->from - s->from % hour, ever ? LAST_SECOND : to,
                  add_to, &total);
    return total.of[PM_SUM_JOBS];
}

__attribute__((format(printf, 2, 3))) static void require(struct pm_selection *s,
                                                          const char *format, ...)
{
    size_t used = strlen(s->where);
    va_list values;

    used += snprintf(s->where + used, sizeof s->where - used, " AND ");
    va_start(values, format);
    vsnprintf(s->where + used, sizeof s->where - used, format, values);
    va_end(values);
}

static void offer_path(struct pm_selection *s, struct pm_phrase from, const char *dated,
                       double rows)
{
    struct pm_path path = {.dated = dated, .rows = rows};

    snprintf(path.from, sizeof path.from, "%s", from.text);
    if (rows <= s->shortest.rows)
        s->shortest = path;
    if (dated && rows <= s->shortest_dated.rows)
        s->shortest_dated = path;
}

static double count_up_to_limit(const struct pm_selection *s, const char *table, const char *test)
{
    struct pm_phrase sql = pm_text_format(
        "SELECT count(*) FROM (SELECT 1 FROM %s WHERE %s AND started BETWEEN ?1 AND ?2 LIMIT %d)",
        table, test, COUNTED_MAX);
    sqlite3_stmt *row = pm_db_query_built(s->db, sql.text, "ii", s->from, s->to);

    return pm_db_next(s->db, row) ? sqlite3_column_double(row, 0) : 0;
}

static void select_by_column(struct pm_selection *s, const char *column, int64_t name, double rows)
{
    require(s, "l.%s = %" PRId64, column, name);
    offer_path(s,
               pm_text_format("listed l INDEXED BY listed_by_%s WHERE l.started BETWEEN ?1 AND ?2",
                              column),
               "l", rows);
}

static void add_condition(struct pm_selection *s, enum pm_dimension dimension, int64_t low,
                          int64_t high)
{
    s->conditions++;
    s->dimension = dimension;
    s->low = low, s->high = high;
}

static void select_by(struct pm_selection *s, enum pm_dimension dimension, int64_t name)
{
    select_by_column(s, columns[dimension], name, estimate(s, dimension, name, name, false));
    add_condition(s, dimension, name, name);
}

static void select_by_tag(struct pm_selection *s, enum pm_dimension dimension, int64_t name)
{
    struct pm_phrase test = pm_text_format("dimension = %d AND name = %" PRId64, dimension, name);
    bool is_summed = dimension == PM_BY_FINDING;

    require(s, "EXISTS (SELECT 1 FROM tags WHERE id = l.id AND %s)", test.text);
    offer_path(s,
               pm_text_format(
                   "tags s INDEXED BY tags_by_name CROSS JOIN listed l WHERE l.id = s.id "
                   "AND s.dimension = %d AND s.name = %" PRId64 " AND s.started BETWEEN ?1 AND ?2",
                   dimension, name),
               "s",
               is_summed ? estimate(s, dimension, name, name, false)
                         : count_up_to_limit(s, "tags", test.text));
    add_condition(s, is_summed ? dimension : PM_BY_NOTHING, name, name);
}

static bool is_in_hundredths(double bound)
{
    return isnan(bound) || fabs(100 * bound - round(100 * bound)) < 1e-9;
}

/* A bound in hundredths is held against the two digits that are shown. */
static void select_by_efficiency(struct pm_selection *s, double least, double most)
{
    int low = (int)round(100 * fmax(least, 0)), high = (int)round(100 * fmin(most, 1));

    require(s, "l.efficiency BETWEEN %.17g AND %.17g",
            is_in_hundredths(least) ? (low - 1) / 100.0 : least,
            is_in_hundredths(most) ? (high + 1) / 100.0 : most);
    require(s, "%s BETWEEN %d AND %d", columns[PM_BY_EFFICIENCY], low, high);
    offer_path(s,
               pm_text_format(
                   "listed l INDEXED BY listed_by_efficiency WHERE l.started BETWEEN ?1 AND ?2"),
               NULL, estimate(s, PM_BY_EFFICIENCY, low, high, true));
    add_condition(
        s, is_in_hundredths(least) && is_in_hundredths(most) ? PM_BY_EFFICIENCY : PM_BY_NOTHING,
        low, high);
}

/* For a name that is not known it is one that no job has. */
static int64_t key_of(struct pm_db *db, enum pm_field field, const char *text)
{
    if (field == PM_FIELD_JOB_NAME)
        return pm_db_integer(db, "SELECT folded_key(?1)", "t", text);
    if (field == PM_FIELD_STATE)
        return pm_db_integer(db, "SELECT folded_key(replace(?1, '_', ' '))", "t", text);
    int64_t id = field < PM_FIELD_FINDING
                     ? pm_db_integer(db, "SELECT " PM_SQL_NAME_ID("?1"), "t", text)
                     : pm_db_integer(db, "SELECT " PM_SQL_NAME_ID("folded(?1)"), "t", text);
    return id ? id : INT64_MAX;
}

static void select_by_field(struct pm_selection *s, enum pm_field field, int64_t key)
{
    static const enum pm_dimension dimensions[PM_FIELDS] = {
        [PM_FIELD_USER] = PM_BY_USER,       [PM_FIELD_APPLICATION] = PM_BY_APPLICATION,
        [PM_FIELD_ACCOUNT] = PM_BY_ACCOUNT, [PM_FIELD_FINDING] = PM_BY_FINDING,
        [PM_FIELD_STATE] = PM_BY_STATE,     [PM_FIELD_NODE] = PM_BY_NODE};

    if (field == PM_FIELD_CLUSTER || field == PM_FIELD_PARTITION) {
        struct pm_selection alone = *s;

        alone.cluster = alone.partition = -1;
        *(field == PM_FIELD_CLUSTER ? &alone.cluster : &alone.partition) = key;
        *(field == PM_FIELD_CLUSTER ? &s->cluster : &s->partition) = key;
        select_by_column(s, field == PM_FIELD_CLUSTER ? "cluster" : "partition", key,
                         estimate(&alone, PM_BY_NOTHING, 0, 0, false));
    } else if (field == PM_FIELD_JOB_NAME) {
        select_by_column(
            s, "name", key,
            count_up_to_limit(s, "listed", pm_text_format("name = %" PRId64, key).text));
        add_condition(s, PM_BY_NOTHING, 0, 0);
    } else if (dimensions[field] >= PM_BY_FINDING) {
        select_by_tag(s, dimensions[field], key);
    } else {
        select_by(s, dimensions[field], key);
    }
}

void pm_select_again(struct pm_selection *s, struct pm_db *db, const struct pm_filter *filter,
                     double matches)
{
    *s = (struct pm_selection){.db = db,
                               .job = filter->job,
                               .from = filter->from < 0             ? 0
                                       : filter->from > LAST_SECOND ? LAST_SECOND + 1
                                                                    : filter->from,
                               .to = filter->to < 0 || filter->to > LAST_SECOND ? LAST_SECOND
                                                                                : filter->to,
                               .cluster = -1,
                               .partition = -1,
                               .low = INT64_MIN,
                               .high = INT64_MAX,
                               .by_application = filter->names[PM_FIELD_APPLICATION] != NULL,
                               .shortest.rows = INFINITY,
                               .shortest_dated.rows = INFINITY,
                               .totals.of[PM_SUM_JOBS] = matches};
    s->in_period = estimate(s, PM_BY_NOTHING, 0, 0, false);
    offer_path(
        s,
        pm_text_format("listed l INDEXED BY listed_by_started WHERE l.started BETWEEN ?1 AND ?2"),
        "l", s->in_period);
    for (int field = 0; field < PM_FIELDS; field++)
        if (filter->names[field])
            select_by_field(s, field, key_of(db, field, filter->names[field]));
    if (filter->status >= 0)
        select_by(s, PM_BY_STATUS, filter->status);
    if (filter->loss >= 0)
        select_by(s, PM_BY_LOSS, filter->loss);
    if (!isnan(filter->min_efficiency) || !isnan(filter->max_efficiency))
        select_by_efficiency(s, filter->min_efficiency, filter->max_efficiency);
    if (filter->job) {
        require(s, "%s",
                "l.id IN (SELECT id FROM totals WHERE job IN " PM_SQL_JOBS_NAMED("?3") ")");
        offer_path(s, pm_text_format("listed l NOT INDEXED WHERE l.started BETWEEN ?1 AND ?2"), "l",
                   -1);
        add_condition(s, PM_BY_NOTHING, 0, 0);
    }
}

void pm_select(struct pm_selection *selection, struct pm_db *db, const struct pm_filter *filter)
{
    pm_select_again(selection, db, filter, 0);
    selection->totals = pm_selection_sum(selection, 0, LAST_SECOND);
}
