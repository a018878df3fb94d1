/* A report in the formats of other programs. */
#ifndef PM_EXPORT_H
#define PM_EXPORT_H

#include <jansson.h>
#include <stdio.h>

#include "reporter/util/error.h"

/* One table of each of `reports`, an array, under one row of headings. */
int pm_export_csv(FILE *out, const json_t *reports, const char *table, struct pm_error *error);

/* The JSON that TALP writes and TALP-Pages reads. */
int pm_export_talp(FILE *out, const json_t *report, struct pm_error *error);

/* The sections of mpiP's report. */
int pm_export_mpip(FILE *out, const json_t *report, struct pm_error *error);

#endif
