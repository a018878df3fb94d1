/* The tables of the portal's database, and the way from each earlier version of them. */
#ifndef PM_SCHEMA_H
#define PM_SCHEMA_H

#include "reporter/portal/store/database.h"

/* These numbers are stored. A later status takes the place of an earlier one. */
enum pm_status { PM_STATUS_RUNNING, PM_STATUS_PARTIAL, PM_STATUS_COMPLETE, PM_STATUSES };
enum pm_source { PM_SOURCE_WHOLE, PM_SOURCE_PART, PM_SOURCE_MERGED };

extern const char *const pm_status_names[PM_STATUSES + 1]; /* ends with NULL */

/* Creates or upgrades the tables in one transaction. Refuses, and leaves alone, a database of a
 * later release or of another program. */
int pm_schema_update(struct pm_db *db, struct pm_error *error);

#endif
