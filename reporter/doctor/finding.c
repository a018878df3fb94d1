#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "reporter/base/text.h"
#include "reporter/doctor/check.h"

enum { WIDEST = 500 }; /* not wrapped, so that a path can be copied */
static int problems;

void pm_finding(enum pm_severity severity, const char *remedy, const char *format, ...)
{
    static const char *const words[] = {"ok", "note", "PROBLEM"};
    char text[2048];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    pm_text_style(stdout);
    printf("%-8s %s\n", words[severity], pm_text_fit(text, WIDEST).text);
    if (remedy)
        printf("%-8s -> %s\n", "", remedy);
    problems += severity == PM_PROBLEM;
}

void pm_site_finding(enum pm_severity severity, const char *subject, const char *format, ...)
{
    static const char *const words[] = {"ok", "note", "FAULT"};
    int cause = errno; /* for %m */
    va_list arguments;

    printf("%-6s%-11s", words[severity], subject);
    errno = cause;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
    fflush(stdout);
    problems += severity == PM_PROBLEM;
}

int pm_problems(void)
{
    return problems;
}
