/* The table of routes, and the one gate that every request passes. */
#ifndef PM_ROUTES_H
#define PM_ROUTES_H

#include "reporter/portal/handlers.h"

struct pm_route {
    const char *method;
    const char *path; /* a final "*" stands for one more segment */
    const char *name; /* in /metrics */
    enum pm_audience audience;
    bool takes_body;
    const char *parameters; /* that it takes; NULL if it ignores the query */
    pm_handler *handle;
};

/* Never NULL: what matches nothing gets a route that says so. */
const struct pm_route *pm_route_find(const char *method, const char *path);

/* Below PM_ROUTES_MAX. */
int pm_route_index(const struct pm_route *route);

/* Fills the request's viewer and filter. The result is 0, or the HTTP status of the refusal. */
int pm_route_admit(const struct pm_route *route, struct pm_request *request,
                   struct pm_error *error);

#endif
