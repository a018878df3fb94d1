/* Where reports are posted, and what its answers mean. */
#ifndef PM_ENDPOINT_H
#define PM_ENDPOINT_H

#include "reporter/config/config.h"
#include "reporter/send/http.h"

struct pm_endpoint {
    struct pm_http *http;
    char *url, *authorization;
    int ca_copy;                /* a descriptor, or 0 */
    long status;                /* of the last answer; 0 if there was none */
    double retry_after_seconds; /* likewise */
};

enum pm_outcome {
    PM_POST_ACCEPTED,
    PM_POST_REFUSED, /* the fault is in this report, and it will never be accepted */
    PM_POST_FAILED,  /* the fault is in the portal, the way there or the configuration */
};

/* Reads the token and the CA file, so root calls this before it becomes the sender. */
int pm_endpoint_open(struct pm_endpoint *endpoint, const struct pm_config *config,
                     struct pm_error *error);
void pm_endpoint_close(struct pm_endpoint *endpoint);

/* Unless the report is accepted, `error` gives the reason. `key` may be NULL. */
enum pm_outcome pm_endpoint_post(struct pm_endpoint *endpoint, const char *key, const char *body,
                                 size_t size, double timeout_seconds, struct pm_error *error);

#endif
