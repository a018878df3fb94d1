/* Prints an array of JSON objects as a table that fits the terminal's 80 columns. */
#ifndef PM_TABLE_H
#define PM_TABLE_H

#include <jansson.h>
#include <stdint.h>
#include <stdio.h>

#include "reporter/base/text.h"

enum pm_cell {
    PM_CELL_SECONDS = PM_AS_SECONDS,
    PM_CELL_BYTES = PM_AS_BYTES,
    PM_CELL_COUNT = PM_AS_COUNT,
    PM_CELL_PERCENT = PM_AS_PERCENT,
    PM_CELL_FIGURE = PM_AS_FIGURE,
    PM_CELL_EFFICIENCY = PM_AS_EFFICIENCY,
    PM_CELL_INTEGER = 100, /* all its digits, as for a rank */
    PM_CELL_TEXT,          /* left-aligned, and cut if the table is too wide */
    PM_CELL_RIGHT,         /* text, aligned like a number */
    PM_CELL_FIXED,         /* text, left-aligned and never cut: a bar */
};

struct pm_column {
    const char *heading;
    const char *path; /* as for pm_json_get */
    enum pm_cell cell;
};

/* An empty line, then `title` underlined. */
void pm_table_heading(FILE *out, const char *title);

/* `columns`, at most 12, end with a NULL heading. A column without any value is left out. Past
 * `limit` rows, one line says how many more there are. */
void pm_table_print(FILE *out, const struct pm_column *columns, const json_t *rows, size_t limit);

/* The same under a heading, or nothing if there are no rows. Takes over `rows`. */
void pm_table_section(FILE *out, const char *title, const struct pm_column *columns, json_t *rows,
                      size_t limit);

#endif
