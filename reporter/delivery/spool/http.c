#include "config.h"

#include "reporter/delivery/spool/http.h"

#include <curl/curl.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

struct pm_http {
    CURL *curl;
    char cause[CURL_ERROR_SIZE];
    char *body;
    size_t size, room;
    FILE *sink;
    double retry_after_seconds;
};

static size_t on_body(char *bytes, size_t one, size_t size, void *user)
{
    struct pm_http *http = user;

    http->room -= fwrite(bytes, one, size < http->room ? size : http->room, http->sink);
    return ferror(http->sink) ? 0 : size;
}

/* libcurl reads Retry-After itself only from 7.66 on, which RHEL 8 does not have. */
static size_t on_header(char *bytes, size_t one, size_t size, void *user)
{
    static const char name[] = "Retry-After:";
    struct pm_http *http = user;
    char line[80], *end;

    snprintf(line, sizeof line, "%.*s", (int)size, bytes);
    if (strncasecmp(line, name, strlen(name)) == 0) {
        double seconds = (double)strtol(line + strlen(name), &end, 10);
        if (end == line + strlen(name))
            seconds = difftime(curl_getdate(end, NULL), time(NULL));
        http->retry_after_seconds = fmax(seconds, 0);
    }
    return one * size;
}

struct pm_http *pm_http_open(const char *ca_file, struct pm_error *error)
{
    struct pm_http *http = calloc(1, sizeof *http);

    if (!http || !(http->curl = curl_easy_init())) {
        pm_fail(error, "cannot start libcurl");
        free(http);
        return NULL;
    }
    curl_easy_setopt(http->curl, CURLOPT_USERAGENT, PACKAGE_NAME "/" PACKAGE_VERSION);
    curl_easy_setopt(http->curl, CURLOPT_ERRORBUFFER, http->cause);
    curl_easy_setopt(http->curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(http->curl, CURLOPT_WRITEDATA, http);
    curl_easy_setopt(http->curl, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(http->curl, CURLOPT_HEADERDATA, http);
    if (ca_file) {
        curl_easy_setopt(http->curl, CURLOPT_CAINFO, ca_file);
        curl_easy_setopt(http->curl, CURLOPT_CAPATH, (char *)NULL);
    }
    return http;
}

void pm_http_close(struct pm_http *http)
{
    if (!http)
        return;
    curl_easy_cleanup(http->curl);
    free(http->body);
    free(http);
}

static bool add_header(struct curl_slist **headers, const char *name, const char *value)
{
    char *line;

    if (!value)
        return true;
    if (asprintf(&line, "%s: %s", name, value) < 0)
        return false;
    struct curl_slist *longer = curl_slist_append(*headers, line);
    free(line);
    if (longer)
        *headers = longer;
    return longer;
}

static CURLcode perform(struct pm_http *http, const struct pm_http_request *request)
{
    struct curl_slist *headers = NULL;
    CURLcode code = CURLE_OUT_OF_MEMORY;

    /* An empty Expect saves a round trip, and the second that libcurl would wait for it. */
    if (add_header(&headers, "Expect", "") &&
        add_header(&headers, "Content-Type", request->body ? "application/json" : NULL) &&
        add_header(&headers, "Authorization", request->authorization) &&
        add_header(&headers, "Idempotency-Key", request->idempotency_key)) {
        curl_easy_setopt(http->curl, CURLOPT_URL, request->url);
        curl_easy_setopt(http->curl, CURLOPT_HTTPHEADER, headers);
        curl_easy_setopt(http->curl, CURLOPT_TIMEOUT_MS, lround(request->timeout_seconds * 1e3));
        curl_easy_setopt(http->curl, CURLOPT_HTTPGET, 1L);
        if (request->body) {
            curl_easy_setopt(http->curl, CURLOPT_POSTFIELDSIZE, (long)request->body_size);
            curl_easy_setopt(http->curl, CURLOPT_POSTFIELDS, request->body);
        }
        code = curl_easy_perform(http->curl);
    }
    curl_slist_free_all(headers);
    return code;
}

int pm_http_request(struct pm_http *http, const struct pm_http_request *request,
                    struct pm_http_response *response, struct pm_error *error)
{
    free(http->body);
    http->body = NULL;
    http->cause[0] = '\0';
    http->room = request->response_max;
    http->retry_after_seconds = 0;
    if (!(http->sink = open_memstream(&http->body, &http->size)))
        return pm_fail(error, "%m");
    CURLcode code = perform(http, request);
    if (fclose(http->sink) != 0)
        return pm_fail(error, "%m");
    if (code != CURLE_OK)
        return pm_fail(error, "%s", *http->cause ? http->cause : curl_easy_strerror(code));

    *response = (struct pm_http_response){0, http->body, http->size, http->retry_after_seconds};
    curl_easy_getinfo(http->curl, CURLINFO_RESPONSE_CODE, &response->status);
    return 0;
}
