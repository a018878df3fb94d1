/* Totals over entries of the catalog. */
#ifndef PM_SUMS_H
#define PM_SUMS_H

#include <math.h>

#include "reporter/portal/store/catalog.h"
#include "reporter/report/json.h"

struct pm_sums {
    int64_t jobs;
    double core_hours, lost;
    double useful, measured; /* core-hours of the jobs whose efficiency is known */
};

static inline void pm_sums_add(struct pm_sums *sums, const struct pm_entry *entry)
{
    sums->jobs++;
    sums->core_hours += entry->core_hours;
    sums->lost += entry->lost;
    if (!isnan(entry->efficiency)) {
        sums->useful += (double)entry->core_hours * entry->efficiency;
        sums->measured += entry->core_hours;
    }
}

/* The catalog holds floats, so later digits would be noise. */
static inline json_t *pm_sums_figure(double value)
{
    double scale = value > 0 ? pow(10, 6 - floor(log10(value))) : 1;

    return pm_json_real(round(value * scale) / scale);
}

/* openapi.yaml's Totals. */
static inline json_t *pm_sums_object(const struct pm_sums *sums)
{
    return json_pack("{sI so so so}", "jobs", (json_int_t)sums->jobs, "core_hours",
                     pm_sums_figure(sums->core_hours), "core_hours_lost",
                     pm_sums_figure(sums->lost), "parallel",
                     pm_sums_figure(sums->useful / sums->measured));
}

#endif
