/* Posts a report, and tells what the answer means.
 *
 * A 200 may come from something in the receiver's place: a login form, a maintenance page, a
 * proxy's default site. A site's own receiver may answer with any body, so only two kinds of answer
 * are doubted: a web page, and anything but a receipt (JSON with "result" and an id) from an
 * address at which popmeter's portal has given one before. */
#ifndef PM_ENDPOINT_H
#define PM_ENDPOINT_H

#include "reporter/delivery/spool/http.h"
#include "reporter/delivery/spool/spool.h"

struct pm_endpoint {
    struct pm_http *http;
    char *url, *authorization;
    char *jobs_url;             /* NULL if the receiver is not popmeter's portal */
    int ca_copy;                /* a descriptor, or 0 */
    long status;                /* of the last answer; 0 if there was none */
    double retry_after_seconds; /* likewise */
    bool gives_receipts;        /* it is known to be popmeter's portal */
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

/* The same for a node's record of a job. A receiver that lacks the route, as an older portal does,
 * has refused it, so that it holds up no report. */
enum pm_outcome pm_endpoint_post_record(struct pm_endpoint *endpoint, const char *key,
                                        const char *body, size_t size, double timeout_seconds,
                                        struct pm_error *error);

/* Read and set the address that has given a receipt, which a node keeps in SPOOL/state/portal. */
bool pm_receipt_is_expected(const struct pm_spool *spool, const char *url);
void pm_receipt_expect(const struct pm_spool *spool, const char *url);

#endif
