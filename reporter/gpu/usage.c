#include "reporter/gpu/usage.h"

#include <math.h>
#include <stddef.h>
#include <string.h>
#include <unistd.h>

#define FIRST_BIN_S 0.5
/* Readings come every second or sooner. One stands for no longer than this. */
#define STALE_S 5.0

void pm_gpu_usage_begin(struct pm_gpu_usage *usage, double now, double unix_now)
{
    if (usage->magic != PM_GPU_USAGE_MAGIC)
        *usage = (struct pm_gpu_usage){.magic = PM_GPU_USAGE_MAGIC,
                                       .started_unix_s = unix_now,
                                       .started = now,
                                       .bin_s = FIRST_BIN_S};
    pm_gpu_usage_extend(usage, now); /* for a sampler that was killed */
    usage->sampling = true;
    usage->updated = now;
    for (int i = 0; i < usage->count; i++)
        usage->gpus[i].last = (struct pm_gpu_reading){.fault = PM_GPU_SILENT};
}

struct pm_gpu_use *pm_gpu_usage_place(struct pm_gpu_usage *usage, int place, int index)
{
    for (; usage->count <= place; usage->count++)
        usage->gpus[usage->count] = (struct pm_gpu_use){.label.memory_bytes = NAN,
                                                        .peak_memory_bytes = NAN,
                                                        .energy_j = NAN,
                                                        .first_busy = NAN,
                                                        .last_busy = NAN,
                                                        .last.fault = PM_GPU_SILENT};
    usage->gpus[place].index = index;
    return &usage->gpus[place];
}

static void add_to_bin(struct pm_gpu_bin *bin, struct pm_gpu_bin more)
{
    bin->measured_s += more.measured_s;
    bin->busy_s += more.busy_s;
    bin->memory_bytes = fmaxf(bin->memory_bytes, more.memory_bytes);
    bin->energy_j += more.energy_j;
}

static void widen_bins(struct pm_gpu_usage *usage)
{
    for (struct pm_gpu_use *gpu = usage->gpus; gpu < usage->gpus + usage->count; gpu++) {
        for (int i = 1; i < PM_GPU_BINS; i++) {
            add_to_bin(&gpu->bins[i / 2], gpu->bins[i]);
            gpu->bins[i] = (struct pm_gpu_bin){0};
        }
    }
    usage->bin_s *= 2;
}

/* The counter starts again when the driver is reloaded, and older GPUs have none. */
static double energy_since(const struct pm_gpu_reading *last, const struct pm_gpu_reading *reading,
                           double seconds)
{
    return !last->fault && reading->energy_j >= last->energy_j ? reading->energy_j - last->energy_j
                                                               : reading->power_w * seconds;
}

static void add_interval(struct pm_gpu_use *gpu, const struct pm_gpu_reading *reading, double from,
                         double to, double bin_s)
{
    double seconds = to - from, energy = energy_since(&gpu->last, reading, seconds);

    gpu->measured_s += seconds;
    gpu->busy_s += reading->busy * seconds;
    gpu->peak_memory_bytes = fmax(gpu->peak_memory_bytes, reading->memory_bytes);
    if (!isnan(energy))
        gpu->energy_j = fmax(0, gpu->energy_j) + energy;
    if (reading->processes > gpu->peak_processes)
        gpu->peak_processes = reading->processes;
    if (reading->busy >= PM_GPU_BUSY_MIN) {
        gpu->first_busy = fmin(gpu->first_busy, from);
        gpu->last_busy = to;
    }
    for (int i = (int)(from / bin_s); i < PM_GPU_BINS && i * bin_s < to; i++) {
        double part = fmin(to, (i + 1) * bin_s) - fmax(from, i * bin_s);

        add_to_bin(&gpu->bins[i], (struct pm_gpu_bin){(float)part, (float)(reading->busy * part),
                                                      (float)reading->memory_bytes,
                                                      (float)(fmax(0, energy) * part / seconds)});
    }
}

void pm_gpu_usage_add(struct pm_gpu_usage *usage, const struct pm_gpu_reading *readings, double now)
{
    double from = usage->updated - usage->started, to = now - usage->started;

    if (!(to > from))
        return;
    while (to > PM_GPU_BINS * usage->bin_s)
        widen_bins(usage);
    for (int i = 0; i < usage->count; i++) {
        struct pm_gpu_use *gpu = &usage->gpus[i];
        enum pm_gpu_fault fault = readings[i].fault     ? readings[i].fault
                                  : to - from > STALE_S ? PM_GPU_SILENT
                                                        : PM_GPU_OK;

        if (!fault)
            add_interval(gpu, &readings[i], from, to, usage->bin_s);
        gpu->unmeasured_s += fault ? to - from : 0;
        /* The wait for a sampler's first reading says less than any other fault. */
        if (fault && (fault != PM_GPU_SILENT || !gpu->fault || to - from > STALE_S))
            gpu->fault = fault;
        gpu->last = readings[i];
    }
    usage->updated = now;
}

bool pm_gpu_usage_extend(struct pm_gpu_usage *usage, double now)
{
    struct pm_gpu_reading readings[PM_GPUS_MAX] = {0};
    bool answers = now - usage->updated <= STALE_S;

    for (int i = 0; i < usage->count; i++) {
        readings[i] = usage->gpus[i].last;
        readings[i].energy_j = NAN;
        if (!answers)
            readings[i].fault = PM_GPU_SILENT;
    }
    if (usage->sampling)
        pm_gpu_usage_add(usage, readings, now);
    return answers;
}

static size_t size_of(const struct pm_gpu_usage *usage)
{
    return offsetof(struct pm_gpu_usage, gpus) + usage->count * sizeof *usage->gpus;
}

static bool read_whole(int file, struct pm_gpu_usage *usage)
{
    ssize_t size = pread(file, usage, sizeof *usage, 0);

    return size >= (ssize_t)offsetof(struct pm_gpu_usage, gpus) &&
           usage->magic == PM_GPU_USAGE_MAGIC && usage->count >= 0 && usage->count <= PM_GPUS_MAX &&
           (size_t)size >= size_of(usage);
}

/* A lock would let a reader hold the sampler. A copy is whole if a second one agrees with it. */
int pm_gpu_usage_load(int file, struct pm_gpu_usage *usage)
{
    enum { ATTEMPTS = 3 };
    struct pm_gpu_usage again;

    for (int i = 0; i < ATTEMPTS; i++)
        if (read_whole(file, usage) && read_whole(file, &again) &&
            memcmp((char *)usage, (char *)&again, size_of(usage)) == 0)
            return 0;
    usage->magic = 0;
    return -1;
}

int pm_gpu_usage_store(int file, const struct pm_gpu_usage *usage)
{
    return pwrite(file, usage, size_of(usage), 0) == (ssize_t)size_of(usage) ? 0 : -1;
}

const char *pm_gpu_fault_text(enum pm_gpu_fault fault)
{
    static const char *const texts[PM_GPU_FAULTS] = {
        [PM_GPU_SILENT] = "the driver did not answer in time",
        [PM_GPU_NO_NVML_BUILT] = "this popmeter was built without NVML's header",
        [PM_GPU_NO_DRIVER] = "NVML could not be loaded or started",
        [PM_GPU_NOT_FOUND] = "no driver shows the device that Slurm has allocated",
        [PM_GPU_AMBIGUOUS] = "CUDA_DEVICE_ORDER is not PCI_BUS_ID, and the node's GPUs differ",
        [PM_GPU_PARTITIONED] = "a MIG slice or other partition has no utilisation of its own",
        [PM_GPU_SHARED] = "another job or program was on the same GPU",
        [PM_GPU_STRAYED] = "the job's processes ran on a GPU that was not given to it",
        [PM_GPU_LOST] = "the driver has lost the device",
        [PM_GPU_FAILED] = "the driver gave an error",
    };

    return fault < PM_GPU_FAULTS ? texts[fault] : NULL;
}
