/* Why a run was inefficient: its placement, who talks to whom, and advice. See docs/advice.md.
 *
 * Every function copes with any report that pm_report_validate accepts. */
#ifndef PM_ANALYSIS_H
#define PM_ANALYSIS_H

#include <jansson.h>
#include <stdbool.h>

#include "reporter/analysis/hours.h"

struct pm_config;
struct pm_page;

/* Adds this node's cores and NUMA domains as "topology", if hwloc can tell them, and srun's CPUs as
 * "allocation". Call it on a node of the run. It changes the environment, so it is not thread-safe.
 */
void pm_topology_attach(json_t *report);

/* Adds the CPUs of this node's ranks. A large run lists ranks in groups, which hides their CPUs. */
void pm_topology_attach_ranks(json_t *report, const struct pm_page *const *pages, int count);

/* The value of "advice" for a report that has its placement, core-hours and bands. */
json_t *pm_advice_of(const json_t *report, const struct pm_config *config);

/* What the findings of a rule are about, in a few words. NULL if there is no such rule. */
const char *pm_advice_label(const char *name);

/* Sets the one sentence that judges the run by the report's bands, and the main loss. */
void pm_report_set_verdict(json_t *report);

/* Sets the link to the job's page on the portal. It takes a job's account too. */
void pm_report_set_url(json_t *report, const char *portal);

/* Adds what follows from the measurements: cores, core-hours, bands, verdict, link and advice.
 * Calling it again gives the same report. With a NULL `config`, the report keeps the bands, the
 * advice and the link that it has, and gets the default bands if it has none. Thread-safe. */
void pm_report_conclude(json_t *report, const struct pm_config *config);

#endif
