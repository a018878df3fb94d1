/* A run's cores, and which share of their time was useful work. Thread-safe. */
#ifndef PM_HOURS_H
#define PM_HOURS_H

#include <jansson.h>

/* The covered ranks' share of the cores that the Slurm plugin has noted, or NAN. */
double pm_report_cores_noted(const json_t *report);

/* How many threads the covered ranks had at work. */
double pm_report_threads_busy(const json_t *report);

/* The share of a Slurm job's cores that had no thread, from the report's "placement". */
double pm_report_idle_share(const json_t *report);

/* The share of the work that other tasks repeated, each as a world of one rank. */
double pm_report_repeated_share(const json_t *report);

/* The parallel efficiency times the computing share, where that is measured. */
double pm_region_work_share(const json_t *region);

/* What the verdict judges: that of the whole run, less the idle and the repeated. */
double pm_report_work_share(const json_t *report);

/* Sets "cores", "core_hours", "work_share" and the core-hours lost. */
void pm_report_set_core_hours(json_t *report);

#endif
