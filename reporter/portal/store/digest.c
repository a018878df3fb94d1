#include "reporter/portal/store/digest.h"

#include <string.h>

#include "reporter/base/json.h"
#include "reporter/portal/store/accounts.h"
#include "reporter/portal/store/jobs.h"
#include "reporter/portal/store/ranking.h"

enum { WEEK = 7 * 86400, WEEKS = 5, WORST_JOBS = 3 };

static json_t *weeks_of(struct pm_db *db, struct pm_filter filter)
{
    json_t *weeks = json_array();

    for (int i = 0; i < WEEKS && filter.to >= WEEK; i++, filter.to -= WEEK) {
        struct pm_selection selection;

        filter.from = filter.to + 1 - WEEK;
        pm_select(&selection, db, &filter);
        json_t *week = pm_sums_object(&selection.totals);
        json_object_set_new(week, "start_unix_s", json_integer(filter.from));
        json_array_insert_new(weeks, 0, week);
    }
    return weeks;
}

/* Adds what the job that has lost the most with this finding was told. */
static void add_example(struct pm_db *db, struct pm_filter filter, json_t *finding,
                        const struct pm_config *config)
{
    struct pm_selection selection;
    struct pm_place place = {0};
    json_t *advice;
    size_t index;

    filter.names[PM_FIELD_FINDING] = pm_json_text(finding, "rule");
    pm_select(&selection, db, &filter);
    pm_order_walk(&selection, &(struct pm_walk){.sort = PM_SORT_LOST, .wanted = 1}, &place);
    json_t *account = pm_accounts_read(
        db, pm_db_integer(db, "SELECT job FROM totals WHERE id = ?1", "i", place.id), config);

    json_array_foreach(json_object_get(account, "advice"), index, advice)
    {
        if (json_equal(json_object_get(advice, "rule"), json_object_get(finding, "rule")))
            json_object_set(finding, "advice", advice);
    }
    json_object_set(finding, "job", json_object_get(account, "job"));
    json_object_set(finding, "url", json_object_get(account, "url"));
    json_decref(account);
}

json_t *pm_digest(struct pm_db *db, const struct pm_filter *asked, const struct pm_config *config)
{
    const char *user = asked->names[PM_FIELD_USER];
    struct pm_filter filter = *asked;
    struct pm_selection week;

    filter.from = filter.to + 1 - WEEK;
    filter.sort = PM_SORT_LOST;
    filter.limit = WORST_JOBS;
    pm_select(&week, db, &filter);
    json_t *findings = pm_ranking_of_findings(&week), *change = json_array_get(findings, 0);
    json_t *list = pm_jobs_list(db, &filter, NULL);

    if (pm_json_number(change, "core_hours") > 0)
        add_example(db, filter, change, config);
    else
        change = NULL;
    json_t *digest = json_pack("{ss ss so so sO sO?}", "kind", user ? "user" : "account", "name",
                               user ? user : filter.names[PM_FIELD_ACCOUNT], "weeks",
                               weeks_of(db, filter), "classes", pm_sums_classes(&week.totals),
                               "jobs", json_object_get(list, "jobs"), "change", change);
    json_decref(findings);
    json_decref(list);
    return digest;
}
