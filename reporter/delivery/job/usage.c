#include "reporter/delivery/job/usage.h"

#include <math.h>
#include <string.h>

#include "lib/model/job_limits.h"

/* A step is read whenever it has grown older by this share, within these limits. CPU time comes in
 * ticks, so an interval below half the least is too short to tell how many cores were busy. */
#define INTERVAL_SHARE 0.1
#define INTERVAL_MIN_S 0.5
#define INTERVAL_MAX_S 10.0

void pm_usage_begin(struct pm_node_usage *node, struct pm_step_usage *step, double now)
{
    step->began = step->read_at = now;
    if (step->job_cores > node->cores)
        node->cores = step->job_cores;
    if (step->cores && step->cpus / step->cores > node->threads_per_core)
        node->threads_per_core = step->cpus / step->cores;
    if (step->kind == PM_STEP_BATCH)
        node->has_script = node->script_runs = true;
    if (step->kind != PM_STEP_SRUN)
        return;
    if (node->steps_running++ == 0)
        node->busy_since = now;
    node->steps++;
    node->steps_led += step->leads;
    node->step_nodes += step->leads ? step->nodes : 0;
    node->tasks += step->tasks;
    node->peak_tasks = fmax(node->peak_tasks, node->tasks);
}

static void set_busy_cores(struct pm_node_usage *node, struct pm_step_usage *step, double cores)
{
    node->busy_cores = fmax(0, node->busy_cores + cores - step->busy_cores);
    node->peak_cores = fmax(node->peak_cores, node->busy_cores);
    step->busy_cores = cores;
}

static void add_cpu_time(struct pm_node_usage *node, struct pm_step_usage *step, double cpu_s,
                         double interval)
{
    bool has_threads = step->cores && step->cpus > step->cores;
    double core_s = has_threads ? fmin(cpu_s, step->cores * interval) : cpu_s;

    node->cpu_s += cpu_s;
    node->core_s += core_s;
    node->script_core_s += step->kind == PM_STEP_SRUN ? 0 : core_s;
    if (interval >= INTERVAL_MIN_S / 2)
        set_busy_cores(node, step, core_s / interval);
}

/* The step's own peak may lie between two readings. The other steps count as they are now. */
static void add_memory(struct pm_node_usage *node, const struct pm_step_reading *last,
                       const struct pm_step_reading *reading)
{
    double others = fmax(0, node->memory - last->memory);
    double own = reading->peak_memory > last->peak_memory ? reading->peak_memory : reading->memory;

    node->peak_memory_bytes = fmax(node->peak_memory_bytes, others + own);
    node->memory = others + reading->memory;
}

void pm_usage_update(struct pm_node_usage *node, struct pm_step_usage *step,
                     struct pm_step_reading reading, double now)
{
    const struct pm_step_reading *last = &step->last;

    /* A process that loses its parent, and a cgroup that is removed, take their figures along. */
    reading.cpu_s = fmax(reading.cpu_s, last->cpu_s);
    reading.peak_memory = fmax(fmax(reading.peak_memory, reading.memory), last->peak_memory);
    if (reading.oom_kills < last->oom_kills)
        reading.oom_kills = last->oom_kills;
    add_cpu_time(node, step, reading.cpu_s - last->cpu_s, now - step->read_at);
    add_memory(node, last, &reading);
    node->oom_kills += reading.oom_kills - last->oom_kills;
    node->from_cgroup |= reading.from_cgroup;
    if (*step->program && (reading.cpu_s > node->program_cpu_s || !*node->program)) {
        node->program_cpu_s = reading.cpu_s;
        memcpy(node->program, step->program, sizeof node->program);
    }
    step->last = reading;
    node->updated = step->read_at = now;
}

void pm_usage_end(struct pm_node_usage *node, struct pm_step_usage *step, int status, double now)
{
    set_busy_cores(node, step, 0);
    node->memory = fmax(0, node->memory - step->last.memory);
    if (step->kind == PM_STEP_BATCH) {
        node->script_runs = false;
        node->script_status = status;
    }
    if (step->kind != PM_STEP_SRUN)
        return;
    if (--node->steps_running == 0)
        node->busy_s += now - node->busy_since;
    node->short_steps += step->leads && now - step->began < PM_SHORT_STEP_SECONDS;
    node->tasks -= step->tasks;
}

double pm_usage_due(const struct pm_step_usage *step)
{
    double interval = INTERVAL_SHARE * (step->read_at - step->began);

    return step->read_at + fmin(fmax(interval, INTERVAL_MIN_S), INTERVAL_MAX_S);
}

void pm_usage_extend(struct pm_node_usage *node, double now)
{
    double core_s = node->busy_cores * fmin(fmax(0, now - node->updated), INTERVAL_MAX_S);

    node->cpu_s += core_s;
    node->core_s += core_s;
    if (node->steps_running)
        node->busy_s += now - node->busy_since;
}
