#include "reporter/top/running_job.h"

#include <poll.h>
#include <stdlib.h>

#include "reporter/analysis/analysis.h"
#include "reporter/analysis/job.h"
#include "reporter/base/seconds.h"
#include "reporter/base/text.h"
#include "reporter/delivery/job/facts.h"
#include "reporter/delivery/node/pages.h"
#include "reporter/report/merge.h"
#include "reporter/report/node_record.h"
#include "reporter/top/remote.h"

enum { ANSWER_SECONDS = 30 };

static void add_live_runs(json_t *parts, const char *job, int components, const char *handover,
                          const struct pm_config *config)
{
    struct pm_run *runs = pm_runs_list(config->monitor.page_dir);

    for (const struct pm_run *run = runs; run; run = run->next) {
        long component = strtol(run->info.job, NULL, 10) - strtol(job, NULL, 10);
        json_t *part = run->alive && component >= 0 && component < components
                           ? pm_run_report(run, NULL)
                           : NULL;

        if (part)
            pm_facts_set_cores(part, handover);
        json_array_append_new(parts, part);
    }
    pm_runs_free(runs);
}

int pm_running_job_feed(const char *job, int components, const struct pm_config *config,
                        struct pm_error *error)
{
    char host[HOST_NAME_MAX + 1] = "", path[PATH_MAX];
    json_t *parts = json_array();

    gethostname(host, sizeof host);
    /* No two components share a node, so at most one has a folder here. */
    for (int i = 0; i < components && !json_array_size(parts); i++) {
        struct pm_phrase id = pm_text_format("%ld", strtol(job, NULL, 10) + i);

        snprintf(path, sizeof path, "%s/%.20s.%u/%s", config->slurm.run_dir, id.text, getuid(),
                 host);
        int records = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
        if (records < 0)
            continue;
        json_array_append_new(parts, pm_facts_node_record(records, id.text, NULL));
        close(records);
        add_live_runs(parts, job, components, path, config);
    }
    int status = pm_remote_send(stdout, parts, error);
    json_decref(parts);
    return status;
}

static json_t *ask_nodes(const char *job, unsigned long *id, struct pm_error *error)
{
    struct pm_source_options options = {.command = "job", .job = job, .interval = 1};
    struct pm_remote *remote = pm_remote_start(&options, error);
    double deadline = pm_monotonic_seconds() + ANSWER_SECONDS;
    int status = remote ? 1 : -1, silent = 0;

    while (status > 0 && !pm_remote_all_answered(remote) &&
           poll(&(struct pollfd){pm_remote_descriptor(remote), POLLIN, 0}, 1,
                pm_milliseconds_until(deadline)) > 0)
        status = pm_remote_read(remote, error);
    json_t *parts = status >= 0 ? pm_remote_take(remote, &silent) : NULL;
    if (parts && silent)
        pm_warn("%d of the job's nodes have not answered, and count as idle", silent);
    *id = remote ? pm_remote_job(remote) : 0;
    pm_remote_stop(remote);
    return parts;
}

/* The node that the job reached first tells best when it began. Returns whether there is one. */
static bool add_nodes(struct pm_job_account *account, const json_t *parts, const json_t *described)
{
    json_t *first = NULL, *part;
    struct pm_error ignored;
    size_t index;

    json_array_foreach(parts, index, part)
    {
        if (pm_node_record_validate(part, &ignored) < 0 || !pm_json_text(part, "node.source"))
            continue;
        json_t *later = part;
        if (!first || pm_json_number(part, "node.started_unix_s") <
                          pm_json_number(first, "node.started_unix_s")) {
            later = first;
            first = part;
        }
        if (later)
            pm_job_account_add_node(account, later);
    }
    if (first) {
        json_object_del(first, "job");
        json_object_set_new(first, "job", json_object());
        pm_facts_add_slurm(first, described, -1);
        pm_job_account_add_node(account, first);
    }
    return json_object_get(first, "slurm");
}

/* The live runs, and of the portal's those that are not among them. */
static void add_runs(struct pm_job_account *account, const json_t *parts, const json_t *ended,
                     const struct pm_config *config)
{
    json_t *valid = json_array(), *value;
    struct pm_error ignored;
    const char *id;
    size_t index;

    json_array_foreach(parts, index, value)
    {
        if (pm_report_validate(value, &ignored) == 0)
            json_array_append(valid, value);
    }
    json_t *live = pm_json_group(valid, "run_id");
    json_object_foreach(live, id, value)
    {
        json_t *report = pm_report_merge(value, &ignored);

        if (!report)
            continue;
        pm_report_conclude(report, config);
        json_t *digest = pm_run_digest(report);
        pm_job_account_add_run(account, digest);
        json_decref(digest);
        json_decref(report);
    }
    json_array_foreach(ended, index, value)
    {
        if (!json_object_get(live, pm_json_text_or(value, "run_id", "")))
            pm_job_account_add_run(account, value);
    }
    json_decref(live);
    json_decref(valid);
}

json_t *pm_running_job_account(const char *job, const json_t *ended, const struct pm_config *config,
                               struct pm_error *error)
{
    unsigned long id;
    json_t *parts = ask_nodes(job, &id, error);
    json_t *described =
               parts ? pm_facts_ask_controller(pm_text_format("%lu", id).text, error) : NULL,
           *result = NULL;
    struct pm_job_account *account = described ? pm_job_account_create() : NULL;

    if (account) {
        bool is_counted = add_nodes(account, parts, described);

        add_runs(account, parts, ended, config);
        result = pm_job_account_finish(account, config);
        if (!is_counted) {
            pm_fail(error, "job %s is running, but popmeter has counted none of its steps", job);
            json_decref(result);
            result = NULL;
        }
    }
    json_decref(described);
    json_decref(parts);
    return result;
}
