/* A report's "placement": what is wrong with where the ranks and their threads may run. */
#ifndef PM_PLACEMENT_H
#define PM_PLACEMENT_H

#include <jansson.h>
#include <stdbool.h>

/* The new value, which is null if the report tells no rank's CPUs and no allocation. */
json_t *pm_placement_of(const json_t *report);

/* The report's finding of one kind, or NULL. */
const json_t *pm_placement_finding(const json_t *report, const char *kind);

/* Whether `rank` shares a core while some other ranks do not. */
bool pm_placement_slows_rank(const json_t *report, double rank);

#endif
