#include "reporter/send/endpoint.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "reporter/portal/secret.h"
#include "reporter/report/json.h"

enum { CA_BYTES_MAX = 16 << 20 };

static int read_token(const char *path, char **authorization, struct pm_error *error)
{
    char token[PM_SECRET_MAX];

    if (pm_secret_read(path, token, error) < 0)
        return pm_fail(error, "no token: %s", error->text);
    if (asprintf(authorization, "Bearer %s", token) < 0) {
        *authorization = NULL;
        return pm_fail(error, "%m");
    }
    return 0;
}

/* libcurl opens the CA file when it connects, and by then this process may have lost the right. */
static int open_client(struct pm_endpoint *endpoint, const char *ca_file, struct pm_error *error)
{
    char copy[32];

    if (ca_file) {
        int status = 0, fd = open(ca_file, O_RDONLY | O_CLOEXEC);
        if (fd < 0 || (endpoint->ca_copy = memfd_create("ca_file", MFD_CLOEXEC)) < 0 ||
            sendfile(endpoint->ca_copy, fd, NULL, CA_BYTES_MAX) < 0)
            status = pm_fail(error, "cannot read the ca_file %s: %m", ca_file);
        if (fd >= 0)
            close(fd);
        if (status < 0)
            return -1;
        snprintf(copy, sizeof copy, "/proc/self/fd/%d", endpoint->ca_copy);
    }
    return (endpoint->http = pm_http_open(ca_file ? copy : NULL, error)) ? 0 : -1;
}

int pm_endpoint_open(struct pm_endpoint *endpoint, const struct pm_config *config,
                     struct pm_error *error)
{
    const char *token_file = config->portal.token_file, *post_url = config->portal.post_url;

    *endpoint = (struct pm_endpoint){0};
    if (!pm_config_posts(config))
        return pm_fail(error, "%s names no url under [portal]",
                       config->path ? config->path : "there is no popmeter.conf, so the site");
    if (asprintf(&endpoint->url, "%s%s", post_url ? post_url : config->portal.url,
                 post_url ? "" : "/api/v1/runs") < 0) {
        endpoint->url = NULL;
        return pm_fail(error, "%m");
    }
    if ((token_file && read_token(token_file, &endpoint->authorization, error) < 0) ||
        open_client(endpoint, config->portal.ca_file, error) < 0) {
        pm_endpoint_close(endpoint);
        return -1;
    }
    return 0;
}

void pm_endpoint_close(struct pm_endpoint *endpoint)
{
    pm_http_close(endpoint->http);
    if (endpoint->ca_copy > 0)
        close(endpoint->ca_copy);
    free(endpoint->url);
    free(endpoint->authorization);
    *endpoint = (struct pm_endpoint){0};
}

static void explain(const struct pm_endpoint *endpoint, const struct pm_http_response *response,
                    struct pm_error *error)
{
    json_t *answer = json_loadb(response->body, response->size, 0, NULL);
    const char *hint = "";
    char words[200];

    snprintf(words, sizeof words, "%s", pm_json_text_or(answer, "error", response->body));
    json_decref(answer);
    for (char *c = words; *c; c++)
        if (*c < ' ' || *c > '~')
            *c = ' ';
    if (response->status == 401 || response->status == 403)
        hint = " (is the token right?)";
    else if (response->status / 100 == 3 || response->status == 404 || response->status == 405)
        hint = " (is the url right?)";
    pm_fail(error, "%s answered %ld%s%s%s", endpoint->url, response->status, hint,
            *words ? ": " : "", words);
}

enum pm_outcome pm_endpoint_post(struct pm_endpoint *endpoint, const char *key, const char *body,
                                 size_t size, double timeout_seconds, struct pm_error *error)
{
    const struct pm_http_request request = {
        .url = endpoint->url,
        .authorization = endpoint->authorization,
        .idempotency_key = key,
        .body = body,
        .body_size = size,
        .timeout_seconds = timeout_seconds,
        .response_max = 4096,
    };
    struct pm_http_response response = {0};
    int answered = pm_http_request(endpoint->http, &request, &response, error);

    endpoint->status = response.status;
    endpoint->retry_after_seconds = response.retry_after_seconds;
    if (answered < 0) {
        pm_fail(error, "cannot post to %s: %s", endpoint->url, error->text);
        return PM_POST_FAILED;
    }
    if (response.status / 100 == 2)
        return PM_POST_ACCEPTED;
    explain(endpoint, &response, error);
    switch (response.status) {
    case 400: /* Bad Request */
    case 409: /* Conflict */
    case 413: /* Content Too Large */
    case 422: /* Unprocessable Content */
        return response.retry_after_seconds > 0 ? PM_POST_FAILED : PM_POST_REFUSED;
    default:
        return PM_POST_FAILED;
    }
}
