/* The sections of the full text report. Each prints nothing if the report has no data for it. */
#ifndef PM_SECTIONS_H
#define PM_SECTIONS_H

#include <jansson.h>
#include <stdio.h>

/* section_run.c */
void pm_section_run(FILE *out, const json_t *report);
void pm_section_time(FILE *out, const json_t *report);
void pm_section_resources(FILE *out, const json_t *report);
void pm_section_monitor(FILE *out, const json_t *report);
void pm_section_metrics(FILE *out, const json_t *report);

/* section_ranks.c */
void pm_section_ranks(FILE *out, const json_t *report);
void pm_section_nodes(FILE *out, const json_t *report);
void pm_section_timeline(FILE *out, const json_t *report);

/* section_calls.c */
void pm_section_calls(FILE *out, const json_t *report);
void pm_section_sites(FILE *out, const json_t *report);
void pm_section_sizes(FILE *out, const json_t *report);
void pm_section_peers(FILE *out, const json_t *report);

/* section_placement.c */
void pm_section_placement(FILE *out, const json_t *report);
void pm_section_rank_order(FILE *out, const json_t *report);

/* section_profile.c and section_trace.c */
void pm_section_profile(FILE *out, const json_t *report);
void pm_section_trace(FILE *out, const json_t *report);

#endif
