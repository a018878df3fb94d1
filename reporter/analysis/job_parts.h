/* What the files behind job.h share. Amounts are core-seconds, in which a core is one of Slurm's
 * CPUs. */
#ifndef PM_JOB_PARTS_H
#define PM_JOB_PARTS_H

#include <stdbool.h>

#include "lib/model/job_limits.h"
#include "reporter/analysis/advice.h"
#include "reporter/analysis/job.h"

enum { PM_HOUR = 3600 };

/* In a shorter job, Slurm's own start is most of the idle time. */
#define PM_JOB_SECONDS_MIN 2

enum pm_class {
    PM_CLASS_USEFUL,
    PM_CLASS_IDLE,
    PM_CLASS_BLOCKED,
    PM_CLASS_IMBALANCE,
    PM_CLASS_COMMUNICATION,
    PM_CLASS_OPENMP,
    PM_CLASSES
};

extern const struct pm_class_info {
    const char *key, *label, *cause;
} pm_class_table[PM_CLASSES];

struct pm_job_hours {
    double of[PM_CLASSES];
    double analysed;     /* that the ranks of MPI runs occupied */
    double not_analysed; /* the part of the useful class that lies outside them */
};

/* What is asked for again next time. */
struct pm_job_request {
    bool completed;
    double elapsed, time_limit;       /* seconds */
    double peak_memory, memory_limit; /* bytes on one node */
};

/* Sums over the nodes that have a record. The names are those of its keys. */
struct pm_job_nodes {
    double count, used; /* those that ran something */
    double cores, threads_per_core, started, cpu_s, core_s, script_core_s;
    double peak_memory_bytes, peak_cores, peak_tasks;
    double steps, steps_led, short_steps, step_nodes, steps_running, oom_kills;
    double busy_s, least_busy_s; /* on the node with the most, and on the used one with the least */
    const char *least_busy_host;
};

/* When the MPI runs took place. Times are seconds. */
struct pm_job_runs {
    double count, short_count;
    double span;          /* during which at least one was going on */
    double before, after; /* the first and the last */
    double width, ranks;  /* the most CPUs and ranks at one time */
    double repeated;      /* core-seconds of worlds of size 1, which count as idle */
};

struct pm_job_facts {
    const json_t *slurm;
    double elapsed, cpus, node_count;
    double cpus_per_core;
    struct pm_job_hours hours;
    struct pm_job_nodes nodes;
    struct pm_job_runs runs;
};

/* job_findings.c */

/* Adds a finding of the job's own, and takes over its texts. Returns whether the site shows the
 * rule.
 */
bool pm_job_add_finding(json_t *advice, const struct pm_config *config, const char *rule,
                        struct pm_finding *finding, double core_seconds);

/* Adds a finding of a run or a task to `pool`, an object. Those of one rule add up their costs, and
 * keep the words of the costliest, which `source` names. */
void pm_findings_pool(json_t *pool, const json_t *finding, double core_hours, const char *source);

/* Moves the pool's findings into `advice`, with their costs times `scale`. It leaves out those that
 * cost too small a share of `core_hours`. */
void pm_findings_drain(json_t *pool, double scale, double core_hours, json_t *advice);

/* Sets the keys of the hours. Returns whether the useful share is in the band "good". */
bool pm_job_set_hours(json_t *account, const struct pm_job_hours *hours,
                      const struct pm_config *config);

/* Sets the verdict and the link, once the hours, the status and the advice are there. */
void pm_job_set_verdict(json_t *account, const struct pm_config *config);

/* rules_job.c. Each adds findings to `advice`, and options for sbatch to `sbatch`. */

void pm_advise_on_idle_hours(const struct pm_job_facts *job, const struct pm_config *config,
                             json_t *advice, json_t *sbatch);
void pm_advise_on_request(const struct pm_job_request *request, const struct pm_config *config,
                          json_t *advice, json_t *sbatch);

#endif
