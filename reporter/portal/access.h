/* Who is asking, and what they may see. All of the portal's access control is here. */
#ifndef PM_ACCESS_H
#define PM_ACCESS_H

#include "reporter/portal/store/filter.h"
#include "reporter/portal/tickets.h"

/* A secret that is empty turns its way of access off. */
struct pm_access {
    char ingest_token[PM_SECRET_MAX], admin_token[PM_SECRET_MAX], proxy_secret[PM_SECRET_MAX];
    const char *user_header;  /* in which the proxy names the user */
    const char *munge_socket; /* NULL for MUNGE's default */
    const char *staff;        /* users and @groups, joined by commas; or NULL */
};

/* What a request brings. Each may be NULL. */
struct pm_claims {
    const char *authorization, *session, *proxy_secret, *proxy_user;
};

enum pm_role { PM_ROLE_NOBODY, PM_ROLE_INGEST, PM_ROLE_USER, PM_ROLE_STAFF };

struct pm_viewer {
    enum pm_role role;
    const char *via;        /* "token", "munge", "session" or "proxy" */
    char user[PM_USER_MAX]; /* empty with a token */
};

/* Who may take a route. */
enum pm_audience {
    PM_FOR_STAFF, /* first, so that a route that names none is closed */
    PM_FOR_USERS,
    PM_FOR_COMMANDS, /* users and staff, but not through a browser */
    PM_FOR_INGEST,
    PM_FOR_ANYONE,
};

/* Fills `viewer`. The result is 0, or the HTTP status of the refusal. */
int pm_access_admit(const struct pm_access *access, const struct pm_claims *claims,
                    enum pm_audience audience, struct pm_viewer *viewer, struct pm_error *error);

/* Narrows a filter to what the viewer may see; it then points into `viewer`. The result is 0, or
 * the HTTP status of the refusal. */
int pm_access_confine(const struct pm_viewer *viewer, struct pm_filter *filter,
                      struct pm_error *error);

/* Whether a login link's token is good, which spends it, and whose it is. */
bool pm_access_redeem(const struct pm_access *access, const char *token, char user[PM_USER_MAX]);

#endif
