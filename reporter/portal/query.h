/* From a URL's query to a filter. */
#ifndef PM_QUERY_H
#define PM_QUERY_H

#include <microhttpd.h>

#include "reporter/base/error.h"
#include "reporter/portal/store/filter.h"

/* Refuses a parameter that is not among the space-separated `allowed`, or that comes twice, and a
 * value that makes no sense. The filter points into the request. Its limit is 0 unless given. */
int pm_query_parse(struct MHD_Connection *connection, const char *allowed, struct pm_filter *filter,
                   struct pm_error *error);

/* A parameter's value; NULL if it is absent or empty. */
const char *pm_query_value(struct MHD_Connection *connection, const char *name);

/* Sets `*number`, unless `text` is NULL. `name` is for the message. */
int pm_query_integer(const char *name, const char *text, int64_t low, int64_t high, int64_t *number,
                     struct pm_error *error);

/* Sets `*index` to the place of a parameter's value in `words`, unless it is absent. */
int pm_query_choice(struct MHD_Connection *connection, const char *name, const char *const *words,
                    int *index, struct pm_error *error);

#endif
