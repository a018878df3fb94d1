#include "reporter/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

int pm_fail(struct pm_error *error, const char *format, ...)
{
    int cause = errno;
    struct pm_error fresh; /* an argument may be the old text */
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(fresh.text, sizeof fresh.text, format, arguments);
    va_end(arguments);
    *error = fresh;
    errno = cause;
    return -1;
}

void pm_warn(const char *format, ...)
{
    char text[2048];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (unsigned char *c = (unsigned char *)text; *c; c++) {
        if (c[0] == 0xc2 && c[1] >= 0x80 && c[1] < 0xa0) /* a C1 control in UTF-8 */
            c[0] = c[1] = '?';
        if (*c < ' ' || *c == 0x7f)
            *c = '?';
    }
    fprintf(stderr, "popmeter: %s\n", text);
}
