/* The routes that begin, describe and end a browser's session. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "reporter/base/json.h"
#include "reporter/base/url.h"
#include "reporter/portal/handlers.h"
#include "reporter/portal/query.h"

enum { SESSION_SECONDS = 12 * 3600 };

struct pm_reply pm_get_session(struct pm_request *request)
{
    const struct pm_viewer *viewer = &request->viewer;
    json_t *user = viewer->user[0] ? json_string(viewer->user) : NULL;

    return pm_reply_json(MHD_HTTP_OK, json_pack("{so? sb ss so}", "user", user, "staff",
                                                viewer->role == PM_ROLE_STAFF, "via", viewer->via,
                                                "bands", pm_portal_bands(request->portal->config)));
}

struct pm_reply pm_create_login(struct pm_request *request)
{
    double seconds = request->portal->link_seconds;
    char token[PM_SECRET_RANDOM];
    struct pm_error error;

    if (pm_ticket_issue(PM_TICKET_LINK, request->viewer.user, seconds, token, &error) < 0)
        return pm_reply_error(MHD_HTTP_SERVICE_UNAVAILABLE, error.text);
    return pm_reply_json(MHD_HTTP_CREATED, json_pack("{ss+ so}", "href", "login?token=", token,
                                                     "expires_in_s", pm_json_count(seconds)));
}

static bool is_behind_tls(const struct pm_request *request)
{
    const char *url = request->portal->config->portal.public_url;
    const char *scheme =
        MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, "X-Forwarded-Proto");

    /* A forged header is harmless: it only makes its sender's own cookie stricter. */
    return (url && strncasecmp(url, "https:", 6) == 0) || (scheme && !strcasecmp(scheme, "https"));
}

/* With no Path the cookie belongs to the folder of "login", wherever a proxy has put that. */
static void set_cookie(const struct pm_request *request, struct pm_reply reply, const char *token)
{
    char cookie[160];

    snprintf(cookie, sizeof cookie, PM_SESSION_COOKIE "=%s; Max-Age=%d; HttpOnly; SameSite=Lax%s",
             token, SESSION_SECONDS, is_behind_tls(request) ? "; Secure" : "");
    pm_reply_header(reply, "Set-Cookie", cookie);
}

static struct pm_reply redirect(const struct pm_filter *filter, bool logged_in)
{
    struct pm_reply reply = pm_reply_empty(MHD_HTTP_SEE_OTHER);
    char *location = pm_url_build("./", "login", logged_in ? NULL : "expired", "job", filter->job,
                                  "cluster", filter->names[PM_FIELD_CLUSTER], NULL);

    pm_reply_header(reply, "Location", location ? location : "./");
    free(location);
    return reply;
}

struct pm_reply pm_log_in(struct pm_request *request)
{
    const char *offered = pm_query_value(request->connection, "token");
    char user[PM_USER_MAX], token[PM_SECRET_RANDOM];
    struct pm_error error;

    if (!offered)
        return pm_reply_error(MHD_HTTP_BAD_REQUEST, "token is missing");
    if (!pm_access_redeem(&request->portal->access, offered, user))
        return redirect(&request->filter, false);
    if (pm_ticket_issue(PM_TICKET_SESSION, user, SESSION_SECONDS, token, &error) < 0)
        return pm_reply_error(MHD_HTTP_SERVICE_UNAVAILABLE, error.text);

    struct pm_reply reply = redirect(&request->filter, true);
    set_cookie(request, reply, token);
    return reply;
}

struct pm_reply pm_log_out(struct pm_request *request)
{
    const char *token =
        MHD_lookup_connection_value(request->connection, MHD_COOKIE_KIND, PM_SESSION_COOKIE);
    char user[PM_USER_MAX];

    if (token)
        pm_ticket_find(PM_TICKET_SESSION, token, true, user);
    return pm_reply_empty(MHD_HTTP_NO_CONTENT);
}
