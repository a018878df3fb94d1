/* A comparison as text for a terminal or a CI log. */
#ifndef PM_COMPARE_PRINT_H
#define PM_COMPARE_PRINT_H

#include <jansson.h>
#include <stdio.h>

void pm_compare_print(FILE *out, const json_t *comparison);

#endif
