/* The half of a merge that adds up rows of the same name: regions, calls, sites and sizes. */
#ifndef PM_MERGE_TABLES_H
#define PM_MERGE_TABLES_H

#include <jansson.h>

/* `tables` is an object that starts empty. */
void pm_table_merge_add(json_t *tables, const json_t *part);
void pm_table_merge_finish(json_t *tables, json_t *report);

#endif
