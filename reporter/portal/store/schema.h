/* The tables of the portal's database, and the way from each earlier version of them. */
#ifndef PM_SCHEMA_H
#define PM_SCHEMA_H

#include "reporter/portal/store/database.h"
#include "reporter/report/report.h"

/* These numbers are stored. */
enum pm_source { PM_SOURCE_WHOLE, PM_SOURCE_PART, PM_SOURCE_MERGED };

/* Creates or upgrades the tables in one transaction. Refuses, and leaves alone, a database of a
 * later release or of another program. */
int pm_schema_update(struct pm_db *db, struct pm_error *error);

bool pm_schema_is_current(struct pm_db *db);

#endif
