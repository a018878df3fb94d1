/* NVIDIA's GPUs, through the NVML library that comes with the driver. */
#include "config.h"

#include "reporter/gpu/device.h"

#ifdef HAVE_NVML
#include <dlfcn.h>
#include <math.h>
#include <nvml.h>
#include <stdio.h>

static void *nvml;

/* Calls a function of the library, with its type from nvml.h. An older driver may lack it. */
#define CALL(function, ...)                                                                        \
    (dlsym(nvml, #function) ? ((__typeof__(&(function)))dlsym(nvml, #function))(__VA_ARGS__)       \
                            : NVML_ERROR_FUNCTION_NOT_FOUND)

static enum pm_gpu_fault fault_of(nvmlReturn_t code)
{
    return code == NVML_SUCCESS             ? PM_GPU_OK
           : code == NVML_ERROR_GPU_IS_LOST ? PM_GPU_LOST
                                            : PM_GPU_FAILED;
}

static double figure(nvmlReturn_t code, double value)
{
    return code == NVML_SUCCESS && value < PM_GPU_FIGURE_MAX ? value : NAN;
}

static struct pm_gpu_reading read_device(const struct pm_gpu_device *device)
{
    nvmlUtilization_t use = {0};
    nvmlMemory_t memory = {0};
    unsigned long long millijoules = 0;
    unsigned milliwatts = 0;
    nvmlReturn_t of_use = CALL(nvmlDeviceGetUtilizationRates, device->handle, &use);

    if (of_use != NVML_SUCCESS || use.gpu > 100)
        return (struct pm_gpu_reading){.fault = of_use ? fault_of(of_use) : PM_GPU_FAILED};
    nvmlReturn_t of_memory = CALL(nvmlDeviceGetMemoryInfo, device->handle, &memory);
    nvmlReturn_t of_power = CALL(nvmlDeviceGetPowerUsage, device->handle, &milliwatts);
    nvmlReturn_t of_energy =
        CALL(nvmlDeviceGetTotalEnergyConsumption, device->handle, &millijoules);

    return (struct pm_gpu_reading){.busy = use.gpu / 100.0,
                                   .memory_bytes = figure(of_memory, (double)memory.used),
                                   .power_w = figure(of_power, milliwatts / 1e3),
                                   .energy_j = figure(of_energy, (double)millijoules / 1e3)};
}

static int list_processes(const struct pm_gpu_device *device, struct pm_gpu_process *processes)
{
    nvmlProcessInfo_t found[PM_GPU_PROCESSES_MAX];
    unsigned computing = PM_GPU_PROCESSES_MAX;

    if (CALL(nvmlDeviceGetComputeRunningProcesses_v3, device->handle, &computing, found))
        return -1;
    unsigned drawing = PM_GPU_PROCESSES_MAX - computing;
    if (CALL(nvmlDeviceGetGraphicsRunningProcesses_v3, device->handle, &drawing, found + computing))
        drawing = 0;
    for (unsigned i = 0; i < computing + drawing; i++)
        processes[i] = (struct pm_gpu_process){(pid_t)found[i].pid, i < computing};
    return (int)(computing + drawing);
}

static void count_slices(struct pm_gpu_device *device)
{
    unsigned mode, pending, most = 0;
    nvmlDevice_t slice;

    if (CALL(nvmlDeviceGetMigMode, device->handle, &mode, &pending) ||
        mode != NVML_DEVICE_MIG_ENABLE)
        return;
    device->fault = PM_GPU_PARTITIONED;
    CALL(nvmlDeviceGetMaxMigDeviceCount, device->handle, &most);
    for (unsigned i = 0; i < most; i++)
        device->slices += !CALL(nvmlDeviceGetMigDeviceHandleByIndex, device->handle, i, &slice);
}

static struct pm_gpu_device describe(unsigned index)
{
    nvmlDevice_t handle = NULL;
    nvmlReturn_t code = CALL(nvmlDeviceGetHandleByIndex_v2, index, &handle);
    struct pm_gpu_device device = {.vendor = PM_GPU_NVIDIA,
                                   .fault = fault_of(code),
                                   .label.memory_bytes = NAN,
                                   .is_hidden = code == NVML_ERROR_NO_PERMISSION,
                                   .read = read_device,
                                   .list_processes = list_processes,
                                   .handle = handle};
    struct pm_gpu_label *label = &device.label;
    nvmlMemory_t memory;
    unsigned minor;

    if (device.fault)
        return device;
    if (!CALL(nvmlDeviceGetMinorNumber, handle, &minor))
        snprintf(device.file, sizeof device.file, "nvidia%u", minor);
    if (!CALL(nvmlDeviceGetMemoryInfo, handle, &memory))
        label->memory_bytes = figure(NVML_SUCCESS, (double)memory.total);
    CALL(nvmlDeviceGetName, handle, label->name, sizeof label->name);
    CALL(nvmlDeviceGetUUID, handle, label->uuid, sizeof label->uuid);
    count_slices(&device);
    return device;
}

void pm_gpu_find_nvidia(struct pm_gpu_inventory *inventory, const char *library)
{
    unsigned count;

    if (!(nvml = dlopen(library, RTLD_NOW | RTLD_LOCAL)) || CALL(nvmlInit_v2) ||
        CALL(nvmlDeviceGetCount_v2, &count)) {
        inventory->nvml_fault = PM_GPU_NO_DRIVER;
        return;
    }
    for (unsigned i = 0; i < count && inventory->count < PM_GPUS_MAX; i++)
        inventory->devices[inventory->count++] = describe(i);
}

#else

void pm_gpu_find_nvidia(struct pm_gpu_inventory *inventory, const char *library)
{
    (void)library;
    inventory->nvml_fault = PM_GPU_NO_NVML_BUILT;
}

#endif
