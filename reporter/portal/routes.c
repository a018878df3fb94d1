#include "reporter/portal/routes.h"

#include <string.h>

#include "reporter/portal/monitoring.h"
#include "reporter/portal/query.h"
#include "reporter/view/web/web.h"

#define LIST                                                                                       \
    "user account partition application cluster job status from to min_efficiency "                \
    "max_efficiency finding node name state loss sort order limit offset zone"

static pm_handler get_asset, refuse_unknown;

static const struct pm_route routes[] = {
    {"POST", "/api/v1/runs", "post_run", PM_FOR_INGEST, true, "", pm_post_run},
    {"GET", "/api/v1/runs", "runs", PM_FOR_USERS, false, "job cluster restart user limit offset",
     pm_list_runs},
    {"GET", "/api/v1/runs/*", "run", PM_FOR_USERS, false, "key job cluster restart user view",
     pm_get_run},
    {"GET", "/api/v1/jobs", "jobs", PM_FOR_USERS, false, LIST, pm_list_jobs},
    {"POST", "/api/v1/jobs", "post_job", PM_FOR_INGEST, true, "", pm_post_job},
    {"GET", "/api/v1/jobs/*", "job", PM_FOR_USERS, false, "cluster restart user view digests",
     pm_get_job},
    {"GET", "/api/v1/jobs.csv", "jobs_csv", PM_FOR_USERS, false, LIST, pm_export_jobs},
    {"GET", "/api/v1/history", "history", PM_FOR_USERS, false, LIST, pm_get_history},
    {"GET", "/api/v1/overview", "overview", PM_FOR_STAFF, false, LIST, pm_get_overview},
    {"GET", "/api/v1/overview.csv", "overview_csv", PM_FOR_STAFF, false, LIST, pm_export_overview},
    {"GET", "/api/v1/nodes", "nodes", PM_FOR_STAFF, false, "cluster from to", pm_get_slow_nodes},
    {"GET", "/api/v1/compare", "compare", PM_FOR_USERS, false, "runs scaling", pm_compare_runs},
    {"GET", "/api/v1/session", "session", PM_FOR_USERS, false, "", pm_get_session},
    {"DELETE", "/api/v1/session", "log_out", PM_FOR_USERS, false, "", pm_log_out},
    {"POST", "/api/v1/logins", "create_login", PM_FOR_COMMANDS, false, "", pm_create_login},
    {"GET", "/login", "log_in", PM_FOR_ANYONE, false, "token job cluster", pm_log_in},
    {"GET", "/healthz", "healthz", PM_FOR_ANYONE, false, NULL, pm_get_health},
    {"GET", "/metrics", "metrics", PM_FOR_ANYONE, false, NULL, pm_get_metrics},
    {"GET", "/", "page", PM_FOR_ANYONE, false, NULL, get_asset},
    {"GET", "/assets/*", "asset", PM_FOR_ANYONE, false, NULL, get_asset},
    {"", "", "unknown", PM_FOR_ANYONE, false, NULL, refuse_unknown},
};
enum { ROUTES = sizeof routes / sizeof *routes };
_Static_assert((int)ROUTES <= (int)PM_ROUTES_MAX, "each route needs its counters");

static const char *header(const struct pm_request *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

static bool has_path(const struct pm_route *route, const char *path)
{
    size_t length = strcspn(route->path, "*");

    if (!route->path[length])
        return *path && strcmp(route->path, path) == 0;
    return strncmp(route->path, path, length) == 0 && path[length] && !strchr(path + length, '/');
}

static struct pm_reply refuse_unknown(struct pm_request *request)
{
    char methods[32] = "";

    for (const struct pm_route *route = routes; route < routes + ROUTES; route++) {
        size_t used = strlen(methods);

        if (has_path(route, request->path))
            snprintf(methods + used, sizeof methods - used, "%s%s", used ? ", " : "",
                     route->method);
    }
    if (!*methods)
        return pm_reply_error(MHD_HTTP_NOT_FOUND, "there is no such route");

    struct pm_reply reply =
        pm_reply_error(MHD_HTTP_METHOD_NOT_ALLOWED, "this route does not take that method");
    pm_reply_header(reply, "Allow", methods);
    return reply;
}

static struct pm_reply get_asset(struct pm_request *request)
{
    const struct pm_web_asset *asset = pm_web_asset_find(request->path);
    const char *cached = header(request, "If-None-Match");

    if (!asset)
        return pm_reply_error(MHD_HTTP_NOT_FOUND, "there is no such file");

    struct pm_reply reply = {
        cached && strstr(cached, asset->etag) ? MHD_HTTP_NOT_MODIFIED : MHD_HTTP_OK,
        MHD_create_response_from_buffer(asset->size, (void *)asset->data, MHD_RESPMEM_PERSISTENT)};
    pm_reply_header(reply, "Content-Type", asset->type);
    pm_reply_header(reply, "ETag", asset->etag);
    pm_reply_header(reply, "Cache-Control", "no-cache");
    return reply;
}

const struct pm_route *pm_route_find(const char *method, const char *path)
{
    const struct pm_route *route = routes;

    /* A link checker's HEAD must not spend a login link. */
    if (strcmp(method, "HEAD") == 0 && strcmp(path, "/login") != 0)
        method = "GET";
    while (route < routes + ROUTES - 1 &&
           !(strcmp(route->method, method) == 0 && has_path(route, path)))
        route++;
    return route;
}

int pm_route_index(const struct pm_route *route)
{
    return route - routes;
}

struct header_count {
    const char *name;
    int count;
};

static enum MHD_Result count_header(void *context, enum MHD_ValueKind kind, const char *name,
                                    const char *value)
{
    struct header_count *counted = context;

    (void)kind, (void)value;
    counted->count += strcasecmp(name, counted->name) == 0;
    return MHD_YES;
}

int pm_route_admit(const struct pm_route *route, struct pm_request *request, struct pm_error *error)
{
    const struct pm_access *access = &request->portal->access;
    struct header_count users = {access->user_header, 0};
    struct pm_claims claims = {
        .authorization = header(request, "Authorization"),
        .session =
            MHD_lookup_connection_value(request->connection, MHD_COOKIE_KIND, PM_SESSION_COOKIE),
        .proxy_secret = header(request, "X-Popmeter-Proxy-Secret"),
        .proxy_user = header(request, access->user_header),
    };

    /* With two user headers, one is the client's own and could be forged, so trust neither. */
    MHD_get_connection_values(request->connection, MHD_HEADER_KIND, count_header, &users);
    if (users.count > 1)
        claims.proxy_secret = NULL;

    int status = pm_access_admit(access, &claims, route->audience, &request->viewer, error);
    if (status)
        return status;
    if (route->parameters &&
        pm_query_parse(request->connection, route->parameters, &request->filter, error) < 0)
        return MHD_HTTP_BAD_REQUEST;
    return pm_access_confine(&request->viewer, &request->filter, error);
}
