/* A report as text. These set LC_CTYPE, so they are not thread-safe. */
#ifndef PM_PRINT_H
#define PM_PRINT_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

/* What a job prints at its end: the boxes of the whole run and of its longest regions, what its
 * profile and trace found, and the link. */
void pm_report_print_box(FILE *out, const json_t *report);

/* The same with every region, and with `full` every table as well. */
void pm_report_print_saved(FILE *out, const json_t *report, bool full);

#endif
