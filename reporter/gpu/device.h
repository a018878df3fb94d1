/* The GPUs of this node, as their drivers show them.
 *
 * This folder uses libc alone. Any call that reaches a driver may hang for ever, so only the
 * sampling thread of watch.h makes them. */
#ifndef PM_GPU_DEVICE_H
#define PM_GPU_DEVICE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum { PM_GPUS_MAX = 64, PM_GPU_PROCESSES_MAX = 256 };

/* Why a GPU is not measured. These numbers are in the files of running jobs. */
enum pm_gpu_fault {
    PM_GPU_OK,
    PM_GPU_SILENT,
    PM_GPU_NO_NVML_BUILT,
    PM_GPU_NO_DRIVER,
    PM_GPU_NOT_FOUND,
    PM_GPU_AMBIGUOUS,
    PM_GPU_PARTITIONED,
    PM_GPU_SHARED,
    PM_GPU_STRAYED,
    PM_GPU_LOST,
    PM_GPU_FAILED,
    PM_GPU_FAULTS
};

/* A larger figure is a driver's way to say that it has none. */
#define PM_GPU_FIGURE_MAX 1e15

/* A figure that the driver does not give is NAN. */
struct pm_gpu_reading {
    enum pm_gpu_fault fault;
    uint32_t processes; /* of the job */
    double busy;        /* the share of the last moment in which a kernel ran */
    double memory_bytes, power_w;
    double energy_j; /* a counter */
};

struct pm_gpu_process {
    pid_t pid;
    bool computes; /* and does not only draw, as a display server does */
};

struct pm_gpu_label {
    char name[96], uuid[48];
    double memory_bytes; /* all that it has */
};

enum pm_gpu_vendor { PM_GPU_NVIDIA, PM_GPU_AMD };

struct pm_gpu_device {
    enum pm_gpu_vendor vendor;
    enum pm_gpu_fault fault; /* that keeps it from being read at all */
    struct pm_gpu_label label;
    char file[24], card[24]; /* the names of its files in /dev, such as nvidia2 or renderD129 */
    bool is_hidden;          /* from this process, as by a cgroup */
    uint32_t slices;         /* its MIG instances, each of which Slurm numbers */

    struct pm_gpu_reading (*read)(const struct pm_gpu_device *device);
    /* Fills up to PM_GPU_PROCESSES_MAX. Returns their number, or -1 if it is not known. */
    int (*list_processes)(const struct pm_gpu_device *device, struct pm_gpu_process *processes);
    void *handle;    /* NVML's */
    uint32_t kfd_id; /* AMD's */
};

/* Each vendor's devices stand in that vendor's order. */
struct pm_gpu_inventory {
    int count;
    struct pm_gpu_device devices[PM_GPUS_MAX];
    enum pm_gpu_fault nvml_fault; /* why it has none of NVIDIA's */
};

/* `library` is as for dlopen(3). */
void pm_gpu_find_nvidia(struct pm_gpu_inventory *inventory, const char *library);
void pm_gpu_find_amd(struct pm_gpu_inventory *inventory);

#endif
