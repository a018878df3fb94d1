#ifndef PM_MEDIAN_H
#define PM_MEDIAN_H

#include <math.h>
#include <stdlib.h>

static inline int pm_compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Sorts `values`. NAN if there are none. */
static inline double pm_median(double *values, size_t count)
{
    if (count == 0)
        return NAN;
    qsort(values, count, sizeof *values, pm_compare_doubles);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

#endif
