/* Where `popmeter report` gets its reports: from files, and for job ids from the portal. */
#ifndef PM_SOURCES_H
#define PM_SOURCES_H

#include <jansson.h>

#include "reporter/delivery/fetch.h"

/* The runs that `names` stand for, as an array of concluded reports. Parts of one run are merged.
 * The error's text is empty if popmeter-fetch has printed the cause already. */
json_t *pm_sources_read(char *const *names, const struct pm_fetch_options *options,
                        struct pm_error *error);

/* The portal's account of a job, with the digests of its runs; or for NULL, the user's list. */
json_t *pm_sources_account(const char *job, const struct pm_fetch_options *options,
                           struct pm_error *error);

/* Execs popmeter-fetch to print a login link, which leads to `job` unless that is NULL. */
int pm_sources_login(const char *job, const struct pm_fetch_options *options,
                     struct pm_error *error);

#endif
