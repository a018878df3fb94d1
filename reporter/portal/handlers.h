/* What each route does, once routes.c has admitted the request. openapi.yaml describes them. */
#ifndef PM_HANDLERS_H
#define PM_HANDLERS_H

#include "reporter/portal/portal.h"
#include "reporter/portal/reply.h"

#define PM_SESSION_COOKIE "popmeter_session"

struct pm_request {
    const struct pm_portal *portal;
    struct MHD_Connection *connection;
    const char *path;
    struct pm_viewer viewer;
    struct pm_filter filter; /* from the query, and confined to what the viewer may see */
    char *body;
    size_t body_size;
};

typedef struct pm_reply pm_handler(struct pm_request *request);

pm_handler pm_post_run, pm_list_runs, pm_get_run;                  /* api.c */
pm_handler pm_list_jobs, pm_get_history, pm_get_overview;          /* api.c */
pm_handler pm_post_job, pm_get_job, pm_get_slow_nodes;             /* api.c */
pm_handler pm_compare_runs;                                        /* compare.c */
pm_handler pm_get_session, pm_log_out, pm_create_login, pm_log_in; /* login.c */
pm_handler pm_export_jobs, pm_export_overview;                     /* export.c */
pm_handler pm_get_health, pm_get_metrics;                          /* monitoring.c */

/* openapi.yaml's Bands. */
json_t *pm_portal_bands(const struct pm_config *config);

#endif
