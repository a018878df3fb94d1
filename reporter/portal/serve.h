/* What `popmeter portal` does: serves, backs up or prunes the database, or writes a digest. */
#ifndef PM_PORTAL_SERVE_H
#define PM_PORTAL_SERVE_H

#include <stdbool.h>
#include <stdint.h>

#include "reporter/base/error.h"

/* popmeter-portal(1) describes these. Text that was not given is NULL. */
struct pm_portal_options {
    enum {
        PM_PORTAL_SERVE,
        PM_PORTAL_BACKUP,
        PM_PORTAL_PRUNE,
        PM_PORTAL_DIGEST,
        PM_PORTAL_HELP
    } action;
    const char *db, *listen, *config, *url;
    const char *ingest_token_file, *admin_token_file, *proxy_secret_file, *user_header;
    const char *munge_socket, *staff;
    double timeout_seconds, link_seconds;
    const char *copy;
    double older_than_days;
    bool dry_run;
    const char *user, *account;
    int64_t week_end; /* the digest's last second */
    bool as_html;
};

/* Serving goes on until SIGINT or SIGTERM. */
int pm_portal_run(struct pm_portal_options options, struct pm_error *error);

#endif
