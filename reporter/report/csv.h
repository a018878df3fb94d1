/* CSV (RFC 4180) that is safe to open in a spreadsheet. */
#ifndef PM_CSV_H
#define PM_CSV_H

#include <jansson.h>
#include <stdio.h>

/* One cell, without a comma. Text that a spreadsheet would take for a formula gets a "'" in front.
 * NULL and JSON's null give an empty cell. */
void pm_csv_text(FILE *out, const char *text);
void pm_csv_value(FILE *out, const json_t *value);

#endif
