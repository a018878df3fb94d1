/* Posts the reports in a spool. One process of a node does so at a time. */
#ifndef PM_DRAIN_H
#define PM_DRAIN_H

#include "reporter/send/endpoint.h"
#include "reporter/send/spool.h"

enum pm_drain_mode {
    PM_DRAIN_NOW,     /* unless the portal has asked for a pause */
    PM_DRAIN_FORCED,  /* even then */
    PM_DRAIN_QUICK,   /* for under 2 s, and not at all after a failure or beside another sender */
    PM_DRAIN_PATIENT, /* when the back-off allows it, unless another process waits for that */
};

struct pm_drain {
    const struct pm_spool *spool;
    struct pm_endpoint *endpoint;
    enum pm_drain_mode mode;
    double timeout_seconds; /* of one post */
    long accepted, refused; /* so far */
};

/* Stops at the first failure, and notes it for the back-off. A report leaves the queue only once
 * the portal has accepted it or refused it for good. */
int pm_drain(struct pm_drain *drain, struct pm_error *error);

#endif
