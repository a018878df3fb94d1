#include "reporter/base/url.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *pm_url_build(const char *base, ...)
{
    char separator = strchr(base, '?') ? '&' : '?', *url = NULL;
    size_t size;
    FILE *out = open_memstream(&url, &size);
    va_list pairs;

    if (!out)
        return NULL;
    fputs(base, out);
    va_start(pairs, base);
    for (const char *name; (name = va_arg(pairs, const char *));) {
        const unsigned char *value = (const unsigned char *)va_arg(pairs, const char *);

        if (!value)
            continue;
        fprintf(out, "%c%s=", separator, name);
        separator = '&';
        for (const unsigned char *c = value; *c; c++)
            fprintf(out, *c < 0x80 && (isalnum(*c) || strchr("-._~", *c)) ? "%c" : "%%%02X", *c);
    }
    va_end(pairs);
    if (fclose(out) == 0)
        return url;
    free(url);
    return NULL;
}
