/* CSV (RFC 4180) that is safe to open in a spreadsheet. */
#ifndef PM_CSV_H
#define PM_CSV_H

#include <jansson.h>
#include <stdio.h>

/* Prints cells of `row` with commas between them, or their headings if it is NULL. `columns` is a
 * list with spaces of PATH or HEADING=PATH. A missing value gives an empty cell. Text that a
 * spreadsheet would take for a formula gets a "'" in front. */
void pm_csv_cells(FILE *out, const char *columns, const json_t *row);

#endif
