/* The life of a portal: its start, its chores and its end. */
#ifndef PM_SERVE_H
#define PM_SERVE_H

#include "reporter/portal/options.h"

/* Serves the database at `options->db` until SIGINT or SIGTERM. */
int pm_serve(const struct pm_portal_options *options, struct pm_error *error);

#endif
