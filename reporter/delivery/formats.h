/* The formats of `popmeter report`, each written by one of the views. */
#ifndef PM_DELIVERY_FORMATS_H
#define PM_DELIVERY_FORMATS_H

#include <jansson.h>
#include <stdbool.h>

#include "reporter/base/error.h"

/* Each text is that of the option of the same name, or NULL. */
struct pm_export {
    const struct pm_report_format *format; /* set by pm_formats_choose */
    const char *table, *output, *run;
    bool full;
};

/* A line for each format, for --help. */
void pm_formats_list(FILE *out);

/* Fails if there is no such format, or the other options do not suit it. NULL is the default. */
int pm_formats_choose(struct pm_export *request, const char *name, struct pm_error *error);

/* Removes the runs that were not asked for from the array `reports`, and writes the rest. */
int pm_formats_write(json_t *reports, const struct pm_export *request, struct pm_error *error);

#endif
