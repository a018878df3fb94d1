/* The CPU time and memory that a job's steps have used on one node.
 *
 * Each slurmstepd adds its own step's readings to the node's one pm_node_usage, under a lock. This
 * file only does the sums, with libc alone. Times are seconds, and `now` is on a monotonic clock.
 */
#ifndef PM_JOB_USAGE_H
#define PM_JOB_USAGE_H

#include <stdbool.h>
#include <stdint.h>

/* Jobs outlive an upgrade, so a change of the struct needs a new number. */
#define PM_USAGE_MAGIC UINT64_C(0x0165737570706f70)

enum { PM_PROGRAM_SIZE = 128 };

enum pm_step_kind {
    PM_STEP_SRUN,
    PM_STEP_BATCH,
    PM_STEP_OTHER, /* salloc's shell, and the extern step, which adopts logins */
};

/* report/schema.json describes the members that a node's record has too. */
struct pm_node_usage {
    uint64_t magic;
    double started_unix_s, updated;
    double cpu_s, core_s, script_core_s, busy_s, busy_since;
    double memory, busy_cores, tasks; /* at present */
    double peak_memory_bytes, peak_cores, peak_tasks;
    double program_cpu_s;
    uint64_t step_nodes;
    uint32_t steps, steps_running, steps_led, short_steps, oom_kills, cores, threads_per_core;
    int32_t script_status; /* of the batch script as wait(2) gives it, once that has ended */
    bool has_script, script_runs, from_cgroup;
    char program[PM_PROGRAM_SIZE];
};

/* Since the step began. A figure that is not known is 0. */
struct pm_step_reading {
    double cpu_s, memory, peak_memory;
    uint32_t oom_kills;
    bool from_cgroup;
};

struct pm_step_usage {
    /* The caller sets these from what Slurm says. */
    enum pm_step_kind kind;
    uint32_t nodes, tasks, cpus, cores, job_cores; /* all but the first are of this node */
    bool leads;                                    /* this is the step's first node */
    char program[PM_PROGRAM_SIZE];

    struct pm_step_reading last;
    double began, read_at, busy_cores;
};

void pm_usage_begin(struct pm_node_usage *node, struct pm_step_usage *step, double now);
void pm_usage_update(struct pm_node_usage *node, struct pm_step_usage *step,
                     struct pm_step_reading reading, double now);

/* After a last update. `status` is as wait(2) gives it. */
void pm_usage_end(struct pm_node_usage *node, struct pm_step_usage *step, int status, double now);

/* When the step should be read again. A long step is read less often. */
double pm_usage_due(const struct pm_step_usage *step);

/* Adds the time since the last update, at the present pace, to a copy that is only read. */
void pm_usage_extend(struct pm_node_usage *node, double now);

#endif
