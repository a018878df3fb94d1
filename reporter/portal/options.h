/* The command line of `popmeter portal`. popmeter-portal(1) describes it. */
#ifndef PM_PORTAL_OPTIONS_H
#define PM_PORTAL_OPTIONS_H

#include <stdbool.h>

#include "reporter/util/error.h"

/* Text that was not given is NULL. */
struct pm_portal_options {
    enum { PM_PORTAL_SERVE, PM_PORTAL_BACKUP, PM_PORTAL_PRUNE, PM_PORTAL_HELP } action;
    const char *db, *listen, *config, *url;
    const char *ingest_token_file, *admin_token_file, *proxy_secret_file, *user_header;
    const char *munge_socket, *staff;
    double timeout_seconds, link_seconds;
    const char *copy;
    double older_than_days;
    bool dry_run;
};

extern const char pm_portal_usage[];

int pm_portal_parse_options(int argc, char **argv, struct pm_portal_options *options,
                            struct pm_error *error);

#endif
