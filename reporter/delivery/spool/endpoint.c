#include "reporter/delivery/spool/endpoint.h"

#include <fcntl.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "reporter/base/json.h"
#include "reporter/base/secret.h"

#define PORTAL_FILE "portal"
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

/* Copies the CA file into memory, because libcurl opens it only when it connects, and by then this
 * process is no longer root. */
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
    if (pm_config_posts_jobs(config) &&
        asprintf(&endpoint->jobs_url, "%s/api/v1/jobs", config->portal.url) < 0)
        endpoint->jobs_url = NULL;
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
    free(endpoint->jobs_url);
    free(endpoint->authorization);
    *endpoint = (struct pm_endpoint){0};
}

static bool is_receipt(const struct pm_http_response *response)
{
    json_t *answer = json_loadb(response->body, response->size, 0, NULL);
    bool has_both = (pm_json_text(answer, "run_id") || pm_json_text(answer, "job_id")) &&
                    pm_json_text(answer, "result");

    json_decref(answer);
    return has_both;
}

/* It goes by the body, since web frameworks label even a plain "ok" as text/html. */
static bool is_web_page(const struct pm_http_response *response)
{
    static const char tag[] = "<(!doctype html|html|head|meta|title|style|script|body|iframe|form|"
                              "center|div|table|h[1-6]|p|br|a)[[:space:]/>]";
    regex_t pattern;

    /* JSON may quote markup, as when a receiver echoes a job's name. */
    if (response->body[strspn(response->body, " \t\r\n")] == '{')
        return false;
    if (regcomp(&pattern, tag, REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0)
        return true; /* out of memory: the report is kept */
    bool has_tag = regexec(&pattern, response->body, 0, NULL, 0) == 0;
    regfree(&pattern);
    return has_tag;
}

bool pm_receipt_is_expected(const struct pm_spool *spool, const char *url)
{
    size_t length = strlen(url);
    char *saved = malloc(length + 1);
    int fd = openat(spool->state, PORTAL_FILE, O_RDONLY | O_CLOEXEC);
    bool is_same = saved && fd >= 0 && read(fd, saved, length + 1) == (ssize_t)length &&
                   memcmp(saved, url, length) == 0;

    if (fd >= 0)
        close(fd);
    free(saved);
    return is_same;
}

void pm_receipt_expect(const struct pm_spool *spool, const char *url)
{
    struct pm_error ignored; /* the next receipt brings another try */

    pm_spool_write(spool, spool->state, PORTAL_FILE, url, &ignored);
}

static void explain(const char *url, const struct pm_http_response *response,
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
    pm_fail(error, "%s answered %ld%s%s%s", url, response->status, hint, *words ? ": " : "", words);
}

/* Only a 200 is doubted: any web server sends that, while other 2xx statuses are deliberate. */
static enum pm_outcome judge_success(struct pm_endpoint *endpoint,
                                     const struct pm_http_response *response,
                                     struct pm_error *error)
{
    if (is_receipt(response)) {
        endpoint->gives_receipts = true;
    } else if (response->status == 200 && (endpoint->gives_receipts || is_web_page(response))) {
        pm_fail(error, "%s answered 200 %s (is something else in the portal's place?)",
                endpoint->url,
                is_web_page(response) ? "with a web page" : "without the portal's receipt");
        return PM_POST_FAILED;
    }
    return PM_POST_ACCEPTED;
}

static enum pm_outcome post(struct pm_endpoint *endpoint, const char *url, const char *key,
                            const char *body, size_t size, double timeout_seconds,
                            struct pm_error *error)
{
    const struct pm_http_request request = {
        .url = url,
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
        pm_fail(error, "cannot post to %s: %s", url, error->text);
        return PM_POST_FAILED;
    }
    if (response.status / 100 == 2)
        return judge_success(endpoint, &response, error);
    explain(url, &response, error);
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

enum pm_outcome pm_endpoint_post(struct pm_endpoint *endpoint, const char *key, const char *body,
                                 size_t size, double timeout_seconds, struct pm_error *error)
{
    return post(endpoint, endpoint->url, key, body, size, timeout_seconds, error);
}

enum pm_outcome pm_endpoint_post_record(struct pm_endpoint *endpoint, const char *key,
                                        const char *body, size_t size, double timeout_seconds,
                                        struct pm_error *error)
{
    if (!endpoint->jobs_url) {
        pm_fail(error, "post_url takes no records of jobs");
        return PM_POST_REFUSED;
    }
    enum pm_outcome outcome =
        post(endpoint, endpoint->jobs_url, key, body, size, timeout_seconds, error);
    if (endpoint->status != 404 && endpoint->status != 405)
        return outcome;
    pm_fail(error, "%s answered %ld; upgrade the portal, or use post_url for one of your own",
            endpoint->jobs_url, endpoint->status);
    return PM_POST_REFUSED;
}
