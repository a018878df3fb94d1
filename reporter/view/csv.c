#include "reporter/view/csv.h"

#include <string.h>

#include "reporter/base/json.h"
#include "reporter/base/text.h"

static void print_text(FILE *out, const char *text)
{
    char first = text[strspn(text, " ")];
    /* Some spreadsheets split at semicolons and tabs, where a formula could then start. */
    const char *quote = strpbrk(text, ",;\"\t\r\n") ? "\"" : "";

    fprintf(out, "%s%s", quote, first && strchr("=+-@\t\r\n", first) ? "'" : "");
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        bool c1_control = c[0] == 0xc2 && c[1] >= 0x80 && c[1] < 0xa0;

        /* Replace control characters, since the file may be printed on a terminal. */
        if (c1_control || *c == 0x7f || (*c < ' ' && !strchr("\t\r\n", *c)))
            fputc('?', out);
        else if (*c == '"')
            fputs("\"\"", out);
        else
            fputc(*c, out);
        c += c1_control;
    }
    fputs(quote, out);
}

void pm_csv_cells(FILE *out, const char *columns, const json_t *row)
{
    struct pm_phrase list = pm_text_format("%s", columns);

    for (char *rest = list.text, *column; (column = strsep(&rest, " "));) {
        const char *heading = strsep(&column, "=");
        const json_t *value = pm_json_get(row, column ? column : heading);

        if (!row)
            fputs(heading, out);
        else if (json_is_string(value))
            print_text(out, json_string_value(value));
        else if (json_is_number(value) || json_is_boolean(value))
            json_dumpf(value, out, JSON_ENCODE_ANY | JSON_REAL_PRECISION(13));
        fputs(rest ? "," : "", out);
    }
}
