#include "reporter/portal/store/headline.h"

#include <math.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "reporter/analysis/analysis.h"
#include "reporter/analysis/job.h"
#include "reporter/analysis/node_speed.h"
#include "reporter/report/report.h"

static const struct {
    const char *path;
    size_t offset;
} texts[] = {
    {"run_id", offsetof(struct pm_headline, run_id)},
    {"coverage.part", offsetof(struct pm_headline, host)},
    {"executable", offsetof(struct pm_headline, application)},
    {"mpi", offsetof(struct pm_headline, mpi)},
    {"job.cluster", offsetof(struct pm_headline, cluster)},
    {"job.id", offsetof(struct pm_headline, job_id)},
    {"job.step", offsetof(struct pm_headline, step)},
    {"job.user", offsetof(struct pm_headline, user)},
    {"job.name", offsetof(struct pm_headline, name)},
    {"job.account", offsetof(struct pm_headline, account)},
    {"job.partition", offsetof(struct pm_headline, partition)},
    {"job.array_id", offsetof(struct pm_headline, array_id)},
    {"job.array_task", offsetof(struct pm_headline, array_task)},
};
enum { TEXTS = sizeof texts / sizeof *texts };

static char **text_member(struct pm_headline *headline, int i)
{
    return (char **)((char *)headline + texts[i].offset);
}

int pm_headline_init(struct pm_headline *headline, json_t *report)
{
    const json_t *global = pm_report_global(report);
    const json_t *first_range = json_array_get(pm_json_get(report, "coverage.ranges"), 0);

    pm_report_set_core_hours(report);
    *headline = (struct pm_headline){
        .restart = pm_json_number_or(report, "job.restart", 0),
        .ranks = pm_json_number(report, "ranks"),
        .nodes = pm_json_number(report, "nodes"),
        .covered = pm_report_covered(report),
        .first_rank = json_number_value(json_array_get(first_range, 0)),
        .started = pm_json_number(report, "started_unix_s"),
        .written = pm_json_number_or(report, "written_unix_s", 0),
        .elapsed = pm_json_number_or(global, "elapsed_s", 0),
        .core_hours = pm_json_number_or(report, "core_hours", 0),
        .lost = pm_json_number_or(report, "core_hours_lost", 0),
        .parallel = pm_report_efficiency(global, PM_PARALLEL),
        .load_balance = pm_report_efficiency(global, PM_LOAD_BALANCE),
        .communication = pm_report_efficiency(global, PM_COMMUNICATION),
    };
    if (isnan(headline->started) && headline->written > headline->elapsed)
        headline->started = headline->written - headline->elapsed;
    for (int status = 0; status < PM_STATUSES; status++)
        if (pm_json_text_is(report, "status", pm_status_names[status]))
            headline->status = status;
    json_t *digest = pm_run_digest(report), *hosts = pm_node_excesses(report);
    headline->hosts = hosts ? pm_report_dump(hosts) : NULL;
    json_decref(hosts);
    headline->digest = digest ? pm_report_dump(digest) : NULL;
    json_decref(digest);
    return headline->digest && headline->hosts ? pm_headline_read_texts(headline, report) : -1;
}

int pm_headline_read_texts(struct pm_headline *headline, const json_t *holder)
{
    for (int i = 0; i < TEXTS; i++) {
        const json_t *value = pm_json_get(holder, texts[i].path);
        char **member = text_member(headline, i);

        if (json_is_number(value))
            *member = json_dumps(value, JSON_ENCODE_ANY);
        else if (json_string_length(value) > 0)
            *member = strdup(json_string_value(value));
        else
            continue;
        if (!*member)
            return -1;
    }
    return 0;
}

void pm_headline_clear(struct pm_headline *headline)
{
    for (int i = 0; i < TEXTS; i++) {
        free(*text_member(headline, i));
        *text_member(headline, i) = NULL;
    }
    free(headline->digest);
    free(headline->hosts);
    headline->digest = headline->hosts = NULL;
}
