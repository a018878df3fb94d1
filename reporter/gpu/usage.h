/* What a job has made of its GPUs on one node: the sums of the readings, and their course.
 *
 * One sampler at a time keeps it in a file that others read. Times are seconds, and `now` is on the
 * monotonic clock. */
#ifndef PM_GPU_USAGE_H
#define PM_GPU_USAGE_H

#include "reporter/gpu/device.h"

/* Jobs outlive an upgrade, so a change of the structs needs a new number. */
#define PM_GPU_USAGE_MAGIC UINT64_C(0x0173757067706f70)

/* Below this share, a GPU counts as standing still. */
#define PM_GPU_BUSY_MIN 0.05

enum { PM_GPU_BINS = 32 };

struct pm_gpu_use {
    int32_t index;
    enum pm_gpu_fault fault; /* the last that there was */
    struct pm_gpu_label label;
    double measured_s, unmeasured_s, busy_s;
    double peak_memory_bytes, energy_j; /* NAN if never read */
    double first_busy, last_busy;       /* since `started`; NAN if it never was */
    uint32_t peak_processes;
    struct pm_gpu_reading last;
    struct pm_gpu_bin {
        float measured_s, busy_s, memory_bytes, energy_j;
    } bins[PM_GPU_BINS];
};

struct pm_gpu_usage {
    uint64_t magic;
    double started_unix_s, started, updated;
    double bin_s; /* doubles whenever the bins are full */
    bool sampling;
    bool strayed; /* a process of the job has been on a GPU that is not among these */
    int32_t count;
    struct pm_gpu_use gpus[PM_GPUS_MAX];
};

/* Starts sampling, or goes on after a time in which the job had no step here. */
void pm_gpu_usage_begin(struct pm_gpu_usage *usage, double now, double unix_now);

/* Makes room for a GPU, unless it has some already. Returns it. */
struct pm_gpu_use *pm_gpu_usage_place(struct pm_gpu_usage *usage, int place, int index);

/* Adds one reading for each GPU, which stands for the time since the last. */
void pm_gpu_usage_add(struct pm_gpu_usage *usage, const struct pm_gpu_reading *readings,
                      double now);

/* Adds the time since the last readings: at their pace, or as not measured if more were due long
 * ago. Returns whether the driver still answers. */
bool pm_gpu_usage_extend(struct pm_gpu_usage *usage, double now);

/* -1 if there is nothing, or if another release has written it. */
int pm_gpu_usage_load(int file, struct pm_gpu_usage *usage);
int pm_gpu_usage_store(int file, const struct pm_gpu_usage *usage);

/* What follows "not measured, because". */
const char *pm_gpu_fault_text(enum pm_gpu_fault fault);

#endif
