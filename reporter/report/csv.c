#include "reporter/report/csv.h"

#include <stdbool.h>
#include <string.h>

void pm_csv_text(FILE *out, const char *text)
{
    if (!text)
        return;

    char first = text[strspn(text, " ")];
    /* Some spreadsheets split at semicolons and tabs, where a formula could then start. */
    const char *quote = strpbrk(text, ",;\"\t\r\n") ? "\"" : "";

    fprintf(out, "%s%s", quote, first && strchr("=+-@\t\r\n", first) ? "'" : "");
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        bool c1_control = c[0] == 0xc2 && c[1] >= 0x80 && c[1] < 0xa0;

        /* The file may as well be printed on a terminal. */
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

void pm_csv_value(FILE *out, const json_t *value)
{
    if (json_is_string(value))
        pm_csv_text(out, json_string_value(value));
    else if (json_is_number(value) || json_is_boolean(value))
        json_dumpf(value, out, JSON_ENCODE_ANY | JSON_REAL_PRECISION(13));
}
