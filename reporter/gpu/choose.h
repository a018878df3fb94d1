/* Finds the devices behind the numbers by which Slurm, CUDA and ROCm know GPUs. */
#ifndef PM_GPU_CHOOSE_H
#define PM_GPU_CHOOSE_H

#include "reporter/gpu/device.h"

/* The GPUs to watch. One that has a fault may have no device. */
struct pm_gpu_choice {
    int count;
    struct pm_gpu_chosen {
        int index; /* by which the user knows it */
        enum pm_gpu_fault fault;
        const struct pm_gpu_device *device;
    } gpus[PM_GPUS_MAX];
};

/* What Slurm has given a job on this node. The lists are joined by commas. */
struct pm_gpu_allocation {
    const char *indexes; /* among the node's GRES, as in SLURM_JOB_GPUS */
    const char *uuids;   /* Slurm's own CUDA_VISIBLE_DEVICES, which may name them so; or NULL */
    const char *files;   /* of the node's GPUs in gres.conf, in its order; "" if it lists none */
    /* How Slurm numbers them: as gres.conf lists them, or with AutoDetect by their files' names or
     * as the vendor's library does. */
    enum pm_gres_order { PM_GRES_AS_LISTED, PM_GRES_BY_FILE, PM_GRES_BY_VENDOR } order;
};

/* Sets only the indexes, which needs no driver. */
void pm_gpu_list_allocated(struct pm_gpu_choice *choice, const char *indexes);

void pm_gpu_choose_allocated(struct pm_gpu_choice *choice, const struct pm_gpu_inventory *inventory,
                             const struct pm_gpu_allocation *allocation);

/* Those that a program with this process's environment and rights can use. */
void pm_gpu_choose_visible(struct pm_gpu_choice *choice, const struct pm_gpu_inventory *inventory);

#endif
