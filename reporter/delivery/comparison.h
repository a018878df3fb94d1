/* What `popmeter compare` does: reads runs, compares them, applies the gate, writes the table. */
#ifndef PM_DELIVERY_COMPARISON_H
#define PM_DELIVERY_COMPARISON_H

#include "reporter/analysis/gate.h"
#include "reporter/delivery/sources.h"

struct pm_comparison {
    enum { PM_COMPARISON_TEXT, PM_COMPARISON_JSON, PM_COMPARISON_HTML } format;
    const char *output, *scaling; /* or NULL */
    json_t *regions;              /* an array of globs; empty for all regions */
    struct pm_gate gate;
    struct pm_fetch_options fetch;
};

/* `names` are as for pm_sources_read. Returns 0, or 1 if a limit of the gate was broken, or -1. */
int pm_comparison_run(char **names, const struct pm_comparison *request, struct pm_error *error);

#endif
