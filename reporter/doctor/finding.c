#include <stdarg.h>
#include <stdio.h>

#include "reporter/doctor/check.h"
#include "reporter/report/text.h"

enum { WIDEST = 500 }; /* not wrapped, so that a path can be copied */
static int problems;

void pm_finding(enum pm_outcome outcome, const char *remedy, const char *format, ...)
{
    static const char *const words[] = {"ok", "note", "PROBLEM"};
    char text[2048];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    pm_text_style(stdout);
    printf("%-8s %s\n", words[outcome], pm_text_fit(text, WIDEST).text);
    if (remedy)
        printf("%-8s -> %s\n", "", remedy);
    problems += outcome == PM_PROBLEM;
}

int pm_problems(void)
{
    return problems;
}
