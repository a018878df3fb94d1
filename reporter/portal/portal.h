/* What the parts of a running portal share. Nothing in it changes once it serves. */
#ifndef PM_PORTAL_H
#define PM_PORTAL_H

#include "reporter/base/config.h"
#include "reporter/portal/access.h"
#include "reporter/portal/store/store.h"

struct pm_portal {
    struct pm_store *store;
    struct pm_access access;
    struct pm_config *config;
    double timeout_seconds; /* for a client to send a request, or to take more of an answer */
    double link_seconds;    /* for which a login link works */
};

#endif
