#include "reporter/portal/store/overview.h"

#include <stdlib.h>

#include "reporter/portal/store/sums.h"

enum { BINS_MAX = 120, MINUTE = 60, HOUR = 3600, DAY = 24 * HOUR, WEEK = 7 * DAY };
enum { FIRST_MONDAY = 4 * DAY /* of the Unix epoch */ };

struct history {
    struct pm_sums totals, bins[BINS_MAX];
    int64_t first, last; /* starts of jobs */
    int64_t origin;
    uint32_t bin_seconds;
};

/* Sums by the id of a name. Only the names that occur have sums. */
struct ranking {
    enum pm_field field;
    uint32_t *slots; /* by name: its index in `ranks`, plus one */
    size_t names;
    struct rank {
        uint32_t name;
        struct pm_sums sums;
    } * ranks;
    size_t count;
};

struct survey {
    struct history history;
    struct ranking users, accounts, applications;
};

static inline void add_to_ranking(struct ranking *ranking, const struct pm_block *block,
                                  size_t place, struct pm_sums job)
{
    uint32_t name = block->names[ranking->field][place];

    /* Names that were posted since the survey began have no slot. */
    if (name >= ranking->names)
        return;
    if (!ranking->slots[name]) {
        ranking->ranks[ranking->count] = (struct rank){.name = name};
        ranking->slots[name] = ++ranking->count;
    }
    pm_sums_add(&ranking->ranks[ranking->slots[name] - 1].sums, job);
}

static void visit_for_span(void *context, const struct pm_block *block, const uint16_t *picks,
                           size_t count)
{
    struct history *history = context;
    int64_t first = history->first, last = history->last;

    for (size_t i = 0; i < count; i++) {
        int64_t started = block->started[picks[i]];

        first = started < first ? started : first;
        last = started > last ? started : last;
    }
    history->first = first;
    history->last = last;
}

static void visit_for_sums(void *context, const struct pm_block *block, const uint16_t *picks,
                           size_t count)
{
    struct survey *survey = context;
    struct history *history = &survey->history;
    uint64_t bin = 0, bin_start = 0, width = history->bin_seconds;

    for (size_t i = 0; i < count; i++) {
        uint64_t since = block->started[picks[i]] - history->origin;
        struct pm_sums job = pm_sums_of(block, picks[i]);

        /* Neighbors mostly share a bin, and a division costs as much as all the rest. */
        if (since - bin_start >= width) {
            bin = since / width;
            bin_start = bin * width;
        }
        if (bin >= BINS_MAX) /* posted since the span was found */
            continue;
        pm_sums_add(&history->bins[bin], job);
        add_to_ranking(&survey->users, block, picks[i], job);
        add_to_ranking(&survey->accounts, block, picks[i], job);
    }
}

static void visit_for_applications(void *context, const struct pm_block *block,
                                   const uint16_t *picks, size_t count)
{
    for (size_t i = 0; i < count; i++)
        add_to_ranking(context, block, picks[i], pm_sums_of(block, picks[i]));
}

/* The narrowest round width that fits. Weeks start on Monday. */
static void choose_bins(struct history *history)
{
    static const uint32_t widths[] = {MINUTE, 10 * MINUTE, HOUR,      6 * HOUR, DAY,
                                      WEEK,   4 * WEEK,    13 * WEEK, 64 * WEEK};

    for (size_t i = 0; i < sizeof widths / sizeof *widths; i++) {
        int64_t width = history->bin_seconds = widths[i];

        history->origin = history->first - (history->first - FIRST_MONDAY + 64 * 13 * WEEK) % width;
        if ((history->last - history->origin) / width < BINS_MAX)
            return;
    }
}

static json_t *bins_array(const struct history *history)
{
    json_t *bins = json_array();

    for (int i = 0; history->totals.jobs && i < BINS_MAX; i++) {
        int64_t start = history->origin + (int64_t)i * history->bin_seconds;

        if (start > history->last)
            break;
        json_t *bin = pm_sums_object(&history->bins[i]);
        json_object_set_new(bin, "start_unix_s", json_integer(start));
        json_array_append_new(bins, bin);
    }
    return bins;
}

static int most_lost_first(const void *a, const void *b)
{
    const struct rank *left = a, *right = b;

    if (left->sums.lost != right->sums.lost)
        return left->sums.lost < right->sums.lost ? 1 : -1;
    return left->name < right->name ? -1 : 1;
}

static json_t *ranking_array(struct pm_db *db, struct ranking *ranking, size_t limit)
{
    json_t *rows = json_array();
    double lost = 0;

    for (size_t i = 0; i < ranking->count; i++)
        lost += ranking->ranks[i].sums.lost;
    qsort(ranking->ranks, ranking->count, sizeof *ranking->ranks, most_lost_first);
    for (size_t i = 0; i < ranking->count && i < limit; i++) {
        const struct rank *rank = &ranking->ranks[i];
        sqlite3_stmt *name =
            pm_db_row(db, "SELECT text FROM names WHERE id = ?1", "i", (int64_t)rank->name);
        json_t *row = pm_sums_object(&rank->sums);

        json_object_set_new(row, "name",
                            name ? json_string((const char *)sqlite3_column_text(name, 0))
                                 : json_null());
        json_object_set_new(row, "share_of_lost", pm_sums_figure(rank->sums.lost / lost));
        json_array_append_new(rows, row);
    }
    return rows;
}

static bool ranking_init(struct ranking *ranking, enum pm_field field, size_t names)
{
    *ranking = (struct ranking){.field = field,
                                .slots = calloc(names, sizeof(uint32_t)),
                                .names = names,
                                .ranks = malloc(names * sizeof(struct rank))};
    return ranking->slots && ranking->ranks;
}

static void ranking_clear(struct ranking *ranking)
{
    free(ranking->slots);
    free(ranking->ranks);
}

static json_t *take_survey(struct survey *survey, struct pm_catalog *catalog, struct pm_db *db,
                           struct pm_selection *selection, size_t ranking_limit)
{
    struct history *history = &survey->history;

    pm_catalog_scan(catalog, selection, true, visit_for_span, history);
    choose_bins(history);
    pm_catalog_scan(catalog, selection, true, visit_for_sums, survey);
    for (int i = 0; i < BINS_MAX; i++)
        pm_sums_add(&history->totals, history->bins[i]);

    json_t *overview = json_pack("{so sI so}", "totals", pm_sums_object(&history->totals), "bin_s",
                                 (json_int_t)history->bin_seconds, "bins", bins_array(history));
    if (!ranking_limit)
        return overview;
    /* A job with several applications is shared out among them. */
    selection->by_application = true;
    pm_catalog_scan(catalog, selection, true, visit_for_applications, &survey->applications);
    json_object_set_new(overview, "users", ranking_array(db, &survey->users, ranking_limit));
    json_object_set_new(overview, "accounts", ranking_array(db, &survey->accounts, ranking_limit));
    json_object_set_new(overview, "applications",
                        ranking_array(db, &survey->applications, ranking_limit));
    return overview;
}

json_t *pm_overview(struct pm_store *store, const struct pm_filter *filter, bool rankings,
                    struct pm_error *error)
{
    struct survey survey = {.history.first = UINT32_MAX};
    struct pm_selection selection;
    struct pm_db *db = pm_store_borrow(store);
    size_t names = pm_db_integer(db, "SELECT max(id) FROM names", "") + 1;
    json_t *overview = NULL;

    if (pm_selection_init(&selection, db, filter) == 0 &&
        (!rankings || (ranking_init(&survey.users, PM_FIELD_USER, names) &&
                       ranking_init(&survey.accounts, PM_FIELD_ACCOUNT, names) &&
                       ranking_init(&survey.applications, PM_FIELD_APPLICATION, names))))
        overview = take_survey(&survey, pm_store_catalog(store), db, &selection,
                               rankings ? filter->limit : 0);
    if (!overview)
        pm_fail(error, "out of memory");
    if (pm_store_give_back(store, db, error) < 0) {
        json_decref(overview);
        overview = NULL;
    }
    pm_selection_clear(&selection);
    ranking_clear(&survey.users);
    ranking_clear(&survey.accounts);
    ranking_clear(&survey.applications);
    return overview;
}
