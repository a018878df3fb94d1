/* Why a run was inefficient: its placement, who talks to whom, and advice. See docs/advice.md.
 *
 * Every function copes with any report that pm_report_validate accepts. */
#ifndef PM_ANALYSIS_H
#define PM_ANALYSIS_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

#include "reporter/util/error.h"

struct pm_config;
struct pm_page;

/* Adds this node's cores and NUMA domains as "topology", if hwloc can tell them, and srun's CPUs as
 * "allocation". Call it on a node of the run. It changes the environment, so it is not thread-safe.
 */
void pm_topology_attach(json_t *report);

/* Adds where this node's ranks may run, so that a run too large for a row a rank has a placement.
 */
void pm_topology_attach_ranks(json_t *report, const struct pm_page *const *pages, int count);

/* Sets "placement", "rank_order" and "advice" from the rest of the report, which must have its
 * core-hours and bands. It works on any machine, and calling it again gives the same report.
 * With a NULL `config`, advice that is there already keeps the words of its site. Thread-safe. */
void pm_analyse(json_t *report, const struct pm_config *config);

/* Whether [advice.`name`] in popmeter.conf names a rule. */
bool pm_advice_is_rule(const char *name);

/* Sections of the full text report. Each prints nothing if the report has no data for it. */
void pm_placement_print(FILE *out, const json_t *report);
void pm_rank_order_print(FILE *out, const json_t *report);

/* The computed order as a file for SLURM_HOSTFILE: on the nodes of the current Slurm allocation if
 * there is one, else on those of the run. */
int pm_rank_order_write_hostfile(FILE *out, const json_t *report, struct pm_error *error);

/* The same order as the file MPICH_RANK_ORDER of Cray's MPICH. */
int pm_rank_order_write_mpich(FILE *out, const json_t *report, struct pm_error *error);

#endif
