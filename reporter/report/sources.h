/* Where `popmeter report` gets its reports: from files, and for job ids from the portal. */
#ifndef PM_SOURCES_H
#define PM_SOURCES_H

#include <jansson.h>

#include "reporter/util/error.h"

/* The options of popmeter-fetch, which asks the portal. NULL if not given. */
struct pm_fetch_options {
    const char *cluster, *config, *portal, *token_file;
};

/* The runs that `names` stand for, as an array of concluded reports. Parts of one run are merged.
 * If popmeter-fetch has told the cause already, the error's text is empty. */
json_t *pm_sources_read(char *const *names, const struct pm_fetch_options *options,
                        struct pm_error *error);

/* Becomes popmeter-fetch, to print a login link, for `job` if that is not NULL. */
int pm_sources_login(const char *job, const struct pm_fetch_options *options,
                     struct pm_error *error);

#endif
