/* Asks the portal for a job's reports, or for a login link. Only popmeter-fetch calls this, so that
 * the commands which read files load neither libcurl nor MUNGE. */
#ifndef PM_DELIVERY_FETCH_H
#define PM_DELIVERY_FETCH_H

#include "reporter/base/config.h"

/* From the options of the same names. NULL if not given. */
struct pm_fetch_options {
    const char *cluster, *config, *portal, *token_file, *restart;
};

struct pm_fetch {
    struct pm_fetch_options options;
    const char *job, *step; /* `step` is NULL for all, and `job` may be NULL for a login */
    bool login, account;    /* for an account too, `job` may be NULL */
};

/* Prints the job's reports on stdout as one JSON array, oldest first, or else the login link.
 * For `account` it prints the job's account, or without a job the user's list. */
int pm_fetch(const struct pm_fetch *query, const struct pm_config *config, struct pm_error *error);

#endif
