#include "reporter/delivery/fetch.h"

#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "reporter/base/secret.h"
#include "reporter/base/text.h"
#include "reporter/base/url.h"
#include "reporter/delivery/spool/credential.h"
#include "reporter/delivery/spool/http.h"
#include "reporter/report/report.h"

enum { RUNS_MAX = 1000, TIMEOUT_SECONDS = 30, ANSWER_BYTES_MAX = 64 << 20 };

struct client {
    const char *url, *browser_url, *munge_socket;
    char token[PM_SECRET_MAX]; /* if empty, MUNGE proves who asks */
    struct pm_http *http;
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
                                      .timeout_seconds = TIMEOUT_SECONDS,
                                      .response_max = ANSWER_BYTES_MAX};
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

static int print_login_link(const struct client *client, const struct pm_fetch *query,
                            struct pm_error *error)
{
    json_t *answer = ask(client, "api/v1/logins", "", error);

    if (!answer)
        return -1;

    char *base = join(client->browser_url, pm_json_text_or(answer, "href", ""));
    char *link =
        base ? pm_url_build(base, "job", query->job, "cluster", query->options.cluster, NULL)
             : NULL;
    int result = link ? 0 : pm_fail(error, "out of memory");

    if (link)
        puts(link);
    free(link);
    free(base);
    json_decref(answer);
    return result;
}

/* Adds the runs of one page that the user wants. 1 if another page follows. */
static int list_page(const struct client *client, const struct pm_fetch *query, size_t *seen,
                     json_t *runs, struct pm_error *error)
{
    char offset[24];

    snprintf(offset, sizeof offset, "%zu", *seen);
    char *route = pm_url_build("api/v1/runs", "job", query->job, "cluster", query->options.cluster,
                               "offset", offset, NULL);
    json_t *page = ask(client, route, NULL, error), *listed = json_object_get(page, "runs");

    free(route);
    if (!page)
        return -1;
    for (size_t i = 0; i < json_array_size(listed); i++, ++*seen)
        if (!query->step || pm_json_text_is(json_array_get(listed, i), "job.step", query->step))
            json_array_append(runs, json_array_get(listed, i));

    bool more = pm_json_is_true(page, "more") && json_array_size(listed) > 0;
    json_decref(page);
    return more;
}

static int list_runs(const struct client *client, const struct pm_fetch *query, size_t *seen,
                     json_t *runs, struct pm_error *error)
{
    int result;

    do
        result = list_page(client, query, seen, runs, error);
    while (result == 1 && json_array_size(runs) <= RUNS_MAX);
    return result;
}

static int check_runs(const struct pm_fetch *query, json_t *runs, size_t seen,
                      struct pm_error *error)
{
    const char *cluster = pm_json_text_or(json_array_get(runs, 0), "job.cluster", "");

    if (seen > 0 && json_array_size(runs) == 0)
        return pm_fail(error, "job %s has no report for step %s", query->job, query->step);
    if (seen == 0)
        return pm_fail(error,
                       "the portal has no report of job %s that you may see; it may be another "
                       "user's, have run no MPI program, or not have been sent yet",
                       query->job);
    for (size_t i = 1; i < json_array_size(runs); i++) {
        const char *other = pm_json_text_or(json_array_get(runs, i), "job.cluster", "");

        if (strcmp(cluster, other) != 0)
            return pm_fail(error, "clusters %s and %s both have a job %s; choose with --cluster",
                           cluster, other, query->job);
    }
    if (json_array_size(runs) > RUNS_MAX) {
        pm_warn("job %s has more than %d runs; these are the first", query->job, RUNS_MAX);
        pm_json_truncate(runs, RUNS_MAX);
    }
    return 0;
}

static int print_reports(const struct client *client, const struct pm_fetch *query,
                         struct pm_error *error)
{
    json_t *runs = json_array(), *reports = json_array();
    size_t seen = 0;

    /* An array's id stands for all its tasks, although it is also the plain id of one. */
    struct pm_phrase tasks = pm_text_format("%s_*", query->job);
    struct pm_fetch of_array = *query;
    of_array.job = tasks.text;
    int result = list_runs(client, &of_array, &seen, runs, error);
    if (result >= 0 && !seen)
        result = list_runs(client, query, &seen, runs, error);
    if (result >= 0)
        result = check_runs(query, runs, seen, error);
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

static int print_account(const struct client *client, const struct pm_fetch *query,
                         struct pm_error *error)
{
    const struct passwd *user = getpwuid(getuid());
    char *route = query->job
                      ? pm_url_build(pm_text_format("api/v1/jobs/%s", query->job).text, "cluster",
                                     query->options.cluster, "restart", query->options.restart,
                                     "digests", "true", NULL)
                      : pm_url_build("api/v1/jobs", "cluster", query->options.cluster, "user",
                                     user ? user->pw_name : NULL, "limit", "20", NULL);
    json_t *answer = ask(client, route, NULL, error);
    int result = answer ? 0 : -1;

    if (answer && json_dumpf(answer, stdout, JSON_COMPACT | JSON_REAL_PRECISION(15)) < 0)
        result = pm_fail(error, "cannot write the answer: %m");
    json_decref(answer);
    free(route);
    return result;
}

int pm_fetch(const struct pm_fetch *query, const struct pm_config *config, struct pm_error *error)
{
    struct client client = {
        .url = query->options.portal ? query->options.portal : config->portal.url,
        .browser_url = query->options.portal ? query->options.portal : config->portal.public_url,
        .munge_socket = config->portal.munge_socket};

    if (!client.url)
        return pm_fail(error, "no portal is known: give --portal URL, or set url under [portal] in "
                              "popmeter.conf");
    if ((query->options.token_file &&
         pm_secret_read(query->options.token_file, client.token, error) < 0) ||
        !(client.http = pm_http_open(config->portal.ca_file, error)))
        return -1;

    int result = (query->login     ? print_login_link
                  : query->account ? print_account
                                   : print_reports)(&client, query, error);
    pm_http_close(client.http);
    return result;
}
