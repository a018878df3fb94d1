#include "reporter/delivery/sources.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "reporter/analysis/analysis.h"
#include "reporter/base/child.h"
#include "reporter/base/config.h"
#include "reporter/base/install.h"
#include "reporter/report/describe.h"
#include "reporter/report/merge.h"

struct fetch_command {
    char path[PATH_MAX];
    const char *words[14];
};

static int fetch_command(struct fetch_command *command, const struct pm_fetch_options *options,
                         const char *mode, const char *job, struct pm_error *error)
{
    const char *pairs[][2] = {{"--cluster", options->cluster},
                              {"--config", options->config},
                              {"--portal", options->portal},
                              {"--token-file", options->token_file},
                              {"--restart", options->restart}};
    const char **word = command->words;

    if (pm_install_path("popmeter-fetch", command->path, error) < 0)
        return pm_fail(error, "this installation was built without the portal's client, so it "
                              "reads only files");
    *word++ = "popmeter report";
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++)
        if (pairs[i][1]) {
            *word++ = pairs[i][0];
            *word++ = pairs[i][1];
        }
    if (mode)
        *word++ = mode;
    *word++ = job;
    *word = NULL;
    return 0;
}

int pm_sources_login(const char *job, const struct pm_fetch_options *options,
                     struct pm_error *error)
{
    struct fetch_command command;

    if (fetch_command(&command, options, "--login", job, error) < 0)
        return -1;
    execve(command.path, (char *const *)command.words, pm_install_environment());
    return pm_fail(error, "cannot run %s: %m", command.path);
}

json_t *pm_sources_account(const char *job, const struct pm_fetch_options *options,
                           struct pm_error *error)
{
    struct fetch_command command;
    struct pm_child child;
    char *text = NULL;
    size_t room = 0;

    if (fetch_command(&command, options, "--account", job, error) < 0 ||
        pm_child_start_own(&child, command.path, command.words, error) < 0)
        return NULL;
    bool has_text = getline(&text, &room, child.output) > 0;
    json_t *answer = pm_child_finish(&child) == 0 && has_text ? json_loads(text, 0, NULL) : NULL;

    if (!answer)
        pm_fail(error, "%s", has_text ? strtok(text, "\n") : "the portal has not answered");
    free(text);
    return answer;
}

static json_t *fetch(const char *job, const struct pm_fetch_options *options,
                     struct pm_error *error)
{
    struct fetch_command command;
    struct pm_child child;
    json_t *reports;
    int status;

    if (fetch_command(&command, options, NULL, job, error) < 0 ||
        pm_child_start_own(&child, command.path, command.words, error) < 0)
        return NULL;
    reports = json_loadf(child.output, 0, NULL);
    status = pm_child_finish(&child);
    if (status == 1)
        *error = (struct pm_error){""};
    else if (status != 0 || !json_array_size(reports))
        status = pm_fail(error, "the portal gave no report of job %s", job);
    for (size_t i = 0; status == 0 && i < json_array_size(reports); i++)
        if (pm_report_validate(json_array_get(reports, i), error) < 0)
            status = pm_fail(error, "job %s: %s", job, error->text);
    if (status == 0)
        return reports;
    json_decref(reports);
    return NULL;
}

/* Each run's reports, by its id. */
static json_t *gather(char *const *names, const struct pm_fetch_options *options,
                      struct pm_error *error)
{
    json_t *all = json_array(), *runs;

    for (; *names; names++) {
        json_t *reports = pm_is_job_id(*names) && access(*names, F_OK) < 0
                              ? fetch(*names, options, error)
                              : json_pack("[o]", pm_report_load(*names, error));

        if (!reports)
            break;
        json_array_extend(all, reports);
        json_decref(reports);
    }
    runs = *names ? NULL : pm_json_group(all, "run_id");
    json_decref(all);
    return runs;
}

/* Adds the verdict and advice where needed. A saved report keeps those of the site where it ran,
 * unless the user names another popmeter.conf. */
static int conclude(json_t *report, const char *config_path, struct pm_error *error)
{
    if (pm_json_text(report, "verdict") && !config_path) {
        /* A saved partial report may hold a verdict that takes its ranks for the whole run. */
        if (!pm_report_covers_all(report))
            pm_report_set_verdict(report);
        return 0;
    }

    struct pm_config *config = pm_config_load(config_path, error);
    if (!config && config_path)
        return -1;
    if (!config)
        pm_warn("%s; going on without the site's settings", error->text);
    pm_report_conclude(report, config);
    pm_config_free(config);
    return 0;
}

json_t *pm_sources_read(char *const *names, const struct pm_fetch_options *options,
                        struct pm_error *error)
{
    json_t *runs = gather(names, options, error), *reports = runs ? json_array() : NULL, *parts;
    const char *id;

    json_object_foreach(runs, id, parts)
    {
        json_t *report = json_array_size(parts) > 1 ? pm_report_merge(parts, error)
                                                    : json_incref(json_array_get(parts, 0));

        if (!report || conclude(report, options->config, error) < 0) {
            json_decref(report);
            json_decref(reports);
            reports = NULL;
            break;
        }
        json_array_append_new(reports, report);
    }
    json_decref(runs);
    return reports;
}
