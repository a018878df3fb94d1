#include "reporter/report/sources.h"

#include <stdlib.h>
#include <unistd.h>

#include "reporter/config/config.h"
#include "reporter/report/child.h"
#include "reporter/report/describe.h"
#include "reporter/report/report.h"
#include "reporter/util/install.h"

struct fetch_command {
    char path[PATH_MAX];
    const char *words[12];
};

static int fetch_command(struct fetch_command *command, const struct pm_fetch_options *options,
                         bool login, const char *job, struct pm_error *error)
{
    const char *pairs[][2] = {{"--cluster", options->cluster},
                              {"--config", options->config},
                              {"--portal", options->portal},
                              {"--token-file", options->token_file}};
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
    if (login)
        *word++ = "--login";
    *word++ = job;
    *word = NULL;
    return 0;
}

int pm_sources_login(const char *job, const struct pm_fetch_options *options,
                     struct pm_error *error)
{
    struct fetch_command command;

    if (fetch_command(&command, options, true, job, error) < 0)
        return -1;
    execv(command.path, (char *const *)command.words);
    return pm_fail(error, "cannot run %s: %m", command.path);
}

static json_t *fetch(const char *job, const struct pm_fetch_options *options,
                     struct pm_error *error)
{
    struct fetch_command command;
    struct pm_child child;
    json_t *reports;
    int status;

    if (fetch_command(&command, options, false, job, error) < 0 ||
        pm_child_start(&child, command.path, command.words, false, error) < 0)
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

/* A saved report keeps the words and the bands of the site where it ran, unless the user names
 * other settings. */
static int conclude(json_t *report, const char *config_path, struct pm_error *error)
{
    if (pm_json_text(report, "verdict") && !config_path)
        return 0;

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
