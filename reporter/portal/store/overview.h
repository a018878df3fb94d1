/* Efficiency over time, and who lost the most. The shapes are those of openapi.yaml. Thread-safe.
 */
#ifndef PM_OVERVIEW_H
#define PM_OVERVIEW_H

#include "reporter/portal/store/store.h"

/* {"totals", "bin_s", "bins"}; with `rankings` also "users", "accounts" and "applications", each
 * of up to the filter's limit. */
json_t *pm_overview(struct pm_store *store, const struct pm_filter *filter, bool rankings,
                    struct pm_error *error);

#endif
