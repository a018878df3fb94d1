#include "reporter/view/table.h"

#include <string.h>

#include "reporter/base/json.h"

enum { COLUMNS_MAX = 12, GAP = 2, TEXT_WIDTH_MIN = 8 };

/* NULL if the row has no value there. */
static const char *cell_text(const struct pm_column *column, const json_t *row,
                             struct pm_word *word)
{
    const json_t *value = pm_json_get(row, column->path);

    if (!json_is_number(value))
        return json_string_value(value);
    if (column->cell < PM_CELL_INTEGER)
        *word = pm_text_number((enum pm_quantity)column->cell, json_number_value(value));
    else
        snprintf(word->text, sizeof word->text, "%.0f", json_number_value(value));
    return word->text;
}

/* Narrows the widest column of text, a character at a time, until the table fits. */
static void shrink(const struct pm_column *columns, int count, int widths[COLUMNS_MAX])
{
    int total = 0;

    for (int i = 0; i < count; i++)
        total += widths[i] ? GAP + widths[i] : 0;
    for (; total > PM_TEXT_COLUMNS; total--) {
        int widest = -1;

        for (int i = 0; i < count; i++)
            if (columns[i].cell == PM_CELL_TEXT && widths[i] > TEXT_WIDTH_MIN &&
                (widest < 0 || widths[i] >= widths[widest]))
                widest = i;
        if (widest < 0)
            break;
        widths[widest]--;
    }
}

static int column_width(const struct pm_column *column, const json_t *rows, size_t shown)
{
    int width = 0;
    struct pm_word word;

    for (size_t i = 0; i < shown; i++) {
        const char *text = cell_text(column, json_array_get(rows, i), &word);

        if (text && pm_text_width(text) > width)
            width = pm_text_width(text);
    }
    if (width && width < pm_text_width(column->heading))
        width = pm_text_width(column->heading);
    return width < PM_TEXT_COLUMNS ? width : PM_TEXT_COLUMNS;
}

/* The headings, if `row` is NULL. */
static void print_row(FILE *out, const struct pm_column *columns, int count, const int *widths,
                      const json_t *row)
{
    int spaces = 0; /* printed only before more text, so that no line ends in spaces */

    for (int i = 0; i < count; i++) {
        struct pm_word word;
        const char *text = row ? cell_text(&columns[i], row, &word) : columns[i].heading;

        if (!widths[i])
            continue;
        struct pm_phrase cell = pm_text_fit_name(text ? text : "-", widths[i]);
        int slack = widths[i] - pm_text_width(cell.text);
        int before =
            columns[i].cell == PM_CELL_TEXT || columns[i].cell == PM_CELL_FIXED ? 0 : slack;

        spaces += GAP + before;
        if (*cell.text) {
            fprintf(out, "%*s%s", spaces, "", cell.text);
            spaces = 0;
        }
        spaces += slack - before;
    }
    fputc('\n', out);
}

void pm_table_heading(FILE *out, const char *title)
{
    struct pm_style style = pm_text_style(out);
    struct pm_phrase safe = pm_text_fit(title, PM_TEXT_COLUMNS);

    fprintf(out, "\n%s%s%s\n", pm_text_color(style, "bold"), safe.text, pm_text_color(style, ""));
    for (int i = pm_text_width(safe.text); i > 0; i--)
        fputs(style.unicode ? "─" : "-", out);
    fputc('\n', out);
}

void pm_table_print(FILE *out, const struct pm_column *columns, const json_t *rows, size_t limit)
{
    size_t size = json_array_size(rows), shown = size < limit ? size : limit;
    int widths[COLUMNS_MAX], count = 0;

    if (!size)
        return;
    for (; count < COLUMNS_MAX && columns[count].heading; count++)
        widths[count] = column_width(&columns[count], rows, shown);
    shrink(columns, count, widths);
    print_row(out, columns, count, widths, NULL);
    for (size_t i = 0; i < shown; i++)
        print_row(out, columns, count, widths, json_array_get(rows, i));
    if (shown < size)
        fprintf(out, "  ... and %s more\n", pm_text_count(size - shown).text);
}

void pm_table_section(FILE *out, const char *title, const struct pm_column *columns, json_t *rows,
                      size_t limit)
{
    if (json_array_size(rows))
        pm_table_heading(out, title);
    pm_table_print(out, columns, rows, limit);
    json_decref(rows);
}
