/* An HTTP and HTTPS client on libcurl. It checks certificates and follows no redirect.
 * Not thread-safe. */
#ifndef PM_HTTP_H
#define PM_HTTP_H

#include <stddef.h>

#include "reporter/base/error.h"

struct pm_http;

struct pm_http_request {
    const char *url;
    const char *authorization;   /* the header's whole value, or NULL */
    const char *idempotency_key; /* or NULL */
    const char *body;            /* JSON to POST, or NULL to GET */
    size_t body_size;
    double timeout_seconds; /* for the whole exchange */
    size_t response_max;    /* bytes of the answer that are kept; the rest is read and dropped */
};

/* It belongs to the client, and lasts until the next request. */
struct pm_http_response {
    long status;
    const char *body; /* ends in a NUL that `size` does not count */
    size_t size;
    double retry_after_seconds; /* 0 if the server names none */
};

/* A client keeps its connection between requests. A NULL `ca_file` means the system's CAs. */
struct pm_http *pm_http_open(const char *ca_file, struct pm_error *error);
void pm_http_close(struct pm_http *http);

/* Succeeds if the server answered, with whatever status. */
int pm_http_request(struct pm_http *http, const struct pm_http_request *request,
                    struct pm_http_response *response, struct pm_error *error);

#endif
