/* The counters behind /metrics. Every label comes from a fixed table, none from a request. */
#ifndef PM_MONITORING_H
#define PM_MONITORING_H

#include "reporter/portal/store/record.h"

enum { PM_ROUTES_MAX = 24 };

/* `route` is below PM_ROUTES_MAX, and always comes with the same `name`, a literal. */
void pm_monitoring_count_request(int route, const char *name, unsigned status, double seconds);
void pm_monitoring_count_post(enum pm_result result);

#endif
