/* POP's scaling table of several runs. docs/compare.md describes the result. */
#ifndef PM_COMPARE_H
#define PM_COMPARE_H

#include <jansson.h>

#include "reporter/base/error.h"

enum { PM_COMPARE_RUNS_MAX = 64, PM_COMPARE_REGIONS_MAX = 2048 };

/* Compares an array of valid reports, which stay as they are. `scaling` is "strong", "weak", or
 * "auto" or NULL to tell it from the useful time. Thread-safe. */
json_t *pm_compare(const json_t *reports, const char *scaling, struct pm_error *error);

#endif
