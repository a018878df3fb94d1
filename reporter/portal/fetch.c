/* popmeter-fetch: what `popmeter report JOBID` asks the portal. It is a program of its own so that
 * reading a file loads neither libcurl nor MUNGE.
 *
 *   popmeter-fetch [--cluster NAME] [--config FILE] [--portal URL] [--token-file F] JOBID[.STEP]
 *
 * prints the job's reports as one JSON array, oldest first. With --login it prints a login link. */
#include <getopt.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "reporter/config/config.h"
#include "reporter/portal/credential.h"
#include "reporter/portal/secret.h"
#include "reporter/report/report.h"
#include "reporter/send/http.h"
#include "reporter/util/url.h"

enum { RUNS_MAX = 1000, PATIENCE_SECONDS = 30 };

struct client {
    const char *url, *browser_url, *munge_socket;
    char token[PM_SECRET_MAX]; /* if empty, MUNGE proves who asks */
    struct pm_http *http;
};

struct wish {
    const char *config, *url, *token_file, *cluster, *job, *step;
    bool login;
};

static char *join(const char *base, const char *relative)
{
    int length = strlen(base);
    char *url;

    while (length > 0 && base[length - 1] == '/')
        length--;
    return asprintf(&url, "%.*s/%s", length, base, relative) < 0 ? NULL : url;
}

/* A credential passes only once, so each request needs a new one. */
static char *authorization(const struct client *client, struct pm_error *error)
{
    char *credential = client->token[0] ? NULL : pm_credential_make(client->munge_socket, error);
    char *header = NULL;

    if (!client->token[0] && !credential) {
        struct pm_error cause = *error;

        pm_fail(error, "%s; without MUNGE, use --token-file", cause.text);
    } else if (asprintf(&header, "%s %s", credential ? "Munge" : "Bearer",
                        credential ? credential : client->token) < 0) {
        pm_fail(error, "out of memory");
        header = NULL;
    }
    free(credential);
    return header;
}

static json_t *read_answer(const struct client *client, const struct pm_http_response *response,
                           struct pm_error *error)
{
    json_t *answer = json_loadb(response->body, response->size, 0, NULL);

    if (response->status / 100 == 2 && json_is_object(answer))
        return answer;
    pm_fail(error, "%s answered %ld: %s", client->url, response->status,
            pm_json_text_or(answer, "error", "this is not what a popmeter portal says"));
    json_decref(answer);
    return NULL;
}

/* A GET, or a POST if there is a body. */
static json_t *ask(const struct client *client, const char *relative, const char *body,
                   struct pm_error *error)
{
    char *url = relative ? join(client->url, relative) : NULL;
    char *header = url ? authorization(client, error) : NULL;
    struct pm_http_request request = {.url = url,
                                      .authorization = header,
                                      .body = body,
                                      .timeout_seconds = PATIENCE_SECONDS,
                                      .response_max = PM_REPORT_BYTES_MAX};
    struct pm_http_response response;
    json_t *answer = NULL;

    if (!url)
        pm_fail(error, "out of memory");
    if (header && pm_http_request(client->http, &request, &response, error) == 0)
        answer = read_answer(client, &response, error);
    free(header);
    free(url);
    return answer;
}

static int print_login_link(const struct client *client, const struct wish *wish,
                            struct pm_error *error)
{
    json_t *answer = ask(client, "api/v1/logins", "", error);

    if (!answer)
        return -1;

    char *base = join(client->browser_url, pm_json_text_or(answer, "href", ""));
    char *link = base ? pm_url_build(base, "job", wish->job, "cluster", wish->cluster, NULL) : NULL;
    int result = link ? 0 : pm_fail(error, "out of memory");

    if (link)
        puts(link);
    free(link);
    free(base);
    json_decref(answer);
    return result;
}

/* Adds the runs of one page that the user wants. 1 if another page follows. */
static int list_page(const struct client *client, const struct wish *wish, size_t *seen,
                     json_t *runs, struct pm_error *error)
{
    char offset[24];

    snprintf(offset, sizeof offset, "%zu", *seen);
    char *route = pm_url_build("api/v1/runs", "job", wish->job, "cluster", wish->cluster, "offset",
                               offset, NULL);
    json_t *page = ask(client, route, NULL, error), *listed = json_object_get(page, "runs");

    free(route);
    if (!page)
        return -1;
    for (size_t i = 0; i < json_array_size(listed); i++, ++*seen)
        if (!wish->step || pm_json_text_is(json_array_get(listed, i), "job.step", wish->step))
            json_array_append(runs, json_array_get(listed, i));

    bool more = pm_json_is_true(page, "more") && json_array_size(listed) > 0;
    json_decref(page);
    return more;
}

static int check_runs(const struct wish *wish, json_t *runs, size_t seen, struct pm_error *error)
{
    const char *cluster = pm_json_text_or(json_array_get(runs, 0), "job.cluster", "");

    if (seen > 0 && json_array_size(runs) == 0)
        return pm_fail(error, "job %s has no report for step %s", wish->job, wish->step);
    if (seen == 0)
        return pm_fail(error,
                       "the portal has no report of job %s that you may see; it may be another "
                       "user's, have run no MPI program, or not have been sent yet",
                       wish->job);
    for (size_t i = 1; i < json_array_size(runs); i++) {
        const char *other = pm_json_text_or(json_array_get(runs, i), "job.cluster", "");

        if (strcmp(cluster, other) != 0)
            return pm_fail(error, "clusters %s and %s both have a job %s; choose with --cluster",
                           cluster, other, wish->job);
    }
    if (json_array_size(runs) > RUNS_MAX) {
        pm_warn("job %s has more than %d runs; these are the first", wish->job, RUNS_MAX);
        pm_json_truncate(runs, RUNS_MAX);
    }
    return 0;
}

static int print_reports(const struct client *client, const struct wish *wish,
                         struct pm_error *error)
{
    json_t *runs = json_array(), *reports = json_array();
    size_t seen = 0;
    int result;

    do
        result = list_page(client, wish, &seen, runs, error);
    while (result == 1 && json_array_size(runs) <= RUNS_MAX);
    if (result >= 0)
        result = check_runs(wish, runs, seen, error);
    for (size_t i = 0; result == 0 && i < json_array_size(runs); i++) {
        const char *href = pm_json_text_or(json_array_get(runs, i), "href", "");

        result = json_array_append_new(reports, ask(client, href, NULL, error));
    }
    if (result == 0 && json_dumpf(reports, stdout, JSON_COMPACT | JSON_REAL_PRECISION(15)) < 0)
        result = pm_fail(error, "cannot write the reports: %m");
    json_decref(reports);
    json_decref(runs);
    return result;
}

static int fetch(const struct wish *wish, const struct pm_config *config, struct pm_error *error)
{
    struct client client = {.url = wish->url ? wish->url : config->portal.url,
                            .browser_url = wish->url ? wish->url : config->portal.public_url,
                            .munge_socket = config->portal.munge_socket};

    if (!client.url)
        return pm_fail(error, "no portal is known: give --portal URL, or set url under [portal] in "
                              "popmeter.conf");
    if ((wish->token_file && pm_secret_read(wish->token_file, client.token, error) < 0) ||
        !(client.http = pm_http_open(config->portal.ca_file, error)))
        return -1;

    int result = (wish->login ? print_login_link : print_reports)(&client, wish, error);
    pm_http_close(client.http);
    return result;
}

static int parse_options(int argc, char **argv, struct wish *wish)
{
    static const struct option table[] = {
        {"cluster", required_argument, NULL, 'c'}, {"config", required_argument, NULL, 'f'},
        {"portal", required_argument, NULL, 'p'},  {"token-file", required_argument, NULL, 't'},
        {"login", no_argument, NULL, 'l'},         {0}};

    for (int letter; (letter = getopt_long(argc, argv, "", table, NULL)) != -1;) {
        if (letter == 'c')
            wish->cluster = optarg;
        else if (letter == 'f')
            wish->config = optarg;
        else if (letter == 'p')
            wish->url = optarg;
        else if (letter == 't')
            wish->token_file = optarg;
        else if (letter == 'l')
            wish->login = true;
        else
            return -1;
    }
    if (optind == argc && wish->login)
        return 0;
    if (optind != argc - 1)
        return -1;

    char *rest = argv[optind];
    wish->job = strsep(&rest, ".");
    wish->step = rest;
    return *wish->job ? 0 : -1;
}

int main(int argc, char **argv)
{
    struct wish wish = {0};
    struct pm_error error;

    if (parse_options(argc, argv, &wish) < 0) {
        pm_warn("name one job, as JOBID or JOBID.STEP; see popmeter report --help");
        return 2;
    }

    struct pm_config *config = pm_config_load(wish.config, &error);
    int result = config ? fetch(&wish, config, &error) : -1;
    if (result == 0 && fflush(stdout) != 0)
        result = pm_fail(&error, "cannot write: %m");
    if (result < 0)
        pm_warn("%s", error.text);
    pm_config_free(config);
    return result < 0;
}
