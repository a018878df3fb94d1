/* Totals over entries of the catalog. */
#ifndef PM_SUMS_H
#define PM_SUMS_H

#include <math.h>

#include "reporter/portal/store/catalog.h"
#include "reporter/report/json.h"

struct pm_sums {
    double core_hours, lost;
    double useful, measured; /* core-hours of the jobs whose efficiency is known */
    int64_t jobs;
};

static inline struct pm_sums pm_sums_of(const struct pm_block *block, size_t place)
{
    double hours = block->core_hours[place], efficiency = block->efficiency[place];
    bool known = !isnan(efficiency);

    return (struct pm_sums){hours, block->lost[place], known ? hours * efficiency : 0,
                            known ? hours : 0, 1};
}

static inline void pm_sums_add(struct pm_sums *sums, struct pm_sums more)
{
    sums->core_hours += more.core_hours;
    sums->lost += more.lost;
    sums->useful += more.useful;
    sums->measured += more.measured;
    sums->jobs += more.jobs;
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
