/* A stand-in for NVIDIA's NVML, with four GPUs whose minor numbers are not in NVML's order.
 *
 * Its state is the folder $MADE_GPUS, or else /dev/shm/made-gpus:
 *   use.INDEX.PID   that process is on the GPU, which it keeps busy for the percentage in the file
 *   state.INDEX     a word: lost, error, hang, mig, hidden, old (no energy counter), small (another
 *                   model), stale (shows as busy without a process) or display (one that draws)
 *   state.init      hang or error
 *   calls           gets a line when NVML starts */
#include <glob.h>
#include <nvml.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { GPUS = 4, SLICES = 3, PATH_SIZE = 512, COUNTED_WATTS = 100, SHOWN_WATTS = 250 };
#define GIB (1ULL << 30)

static struct nvmlDevice_st {
    const char *index;
    unsigned minor;
} devices[GPUS] = {{"0", 2}, {"1", 0}, {"2", 3}, {"3", 1}};

static const char *path_of(const char *name, const char *index, const char *rest)
{
    static char path[PATH_SIZE];
    const char *folder = getenv("MADE_GPUS");

    snprintf(path, sizeof path, "%s/%s%s%s", folder ? folder : "/dev/shm/made-gpus", name, index,
             rest);
    return path;
}

static const char *word_in(const char *path)
{
    static char word[32];
    FILE *file = fopen(path, "re");

    if (!file || fscanf(file, "%31s", word) != 1)
        *word = '\0';
    if (file)
        fclose(file);
    return word;
}

static bool is(const char *index, const char *state)
{
    return strcmp(word_in(path_of("state.", index, "")), state) == 0;
}

static nvmlReturn_t answer(const char *index)
{
    while (is(index, "hang"))
        usleep(50000);
    return is(index, "lost")    ? NVML_ERROR_GPU_IS_LOST
           : is(index, "error") ? NVML_ERROR_UNKNOWN
                                : NVML_SUCCESS;
}

/* Returns the number of live processes, and fills `infos` unless that is NULL. */
static unsigned find_users(nvmlDevice_t device, nvmlProcessInfo_t *infos, unsigned *percent)
{
    unsigned count = 0;
    glob_t found;

    if (glob(path_of("use.", device->index, ".*"), 0, NULL, &found) != 0)
        return 0;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        unsigned pid = strtoul(strrchr(found.gl_pathv[i], '.') + 1, NULL, 10);
        char process[32];

        snprintf(process, sizeof process, "/proc/%u", pid);
        if (access(process, F_OK) < 0)
            continue;
        *percent += strtoul(word_in(found.gl_pathv[i]), NULL, 10);
        if (infos)
            infos[count] = (nvmlProcessInfo_t){.pid = pid, .usedGpuMemory = GIB};
        count++;
    }
    globfree(&found);
    return count;
}

nvmlReturn_t nvmlInit_v2(void)
{
    FILE *calls = fopen(path_of("calls", "", ""), "ae");

    if (calls) {
        fprintf(calls, "%d\n", getpid());
        fclose(calls);
    }
    return answer("init");
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *deviceCount)
{
    *deviceCount = GPUS;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t *device)
{
    *device = &devices[index];
    return is(devices[index].index, "hidden") ? NVML_ERROR_NO_PERMISSION
           : is(devices[index].index, "lost") ? NVML_ERROR_GPU_IS_LOST
                                              : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMinorNumber(nvmlDevice_t device, unsigned *minorNumber)
{
    *minorNumber = device->minor;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char *name, unsigned length)
{
    snprintf(name, length, "Stand-in %s", is(device->index, "small") ? "T1" : "X100");
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char *uuid, unsigned length)
{
    snprintf(uuid, length, "GPU-ab%s00000-1111-2222-3333-444444444444", device->index);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned *currentMode, unsigned *pendingMode)
{
    *currentMode = *pendingMode = is(device->index, "mig");
    return is(device->index, "old") ? NVML_ERROR_NOT_SUPPORTED : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMaxMigDeviceCount(nvmlDevice_t device, unsigned *count)
{
    *count = is(device->index, "mig") ? 7 : 0;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t device, unsigned index,
                                                 nvmlDevice_t *migDevice)
{
    *migDevice = device;
    return index < SLICES ? NVML_SUCCESS : NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t *utilization)
{
    nvmlReturn_t code = is(device->index, "mig") ? NVML_ERROR_NOT_SUPPORTED : answer(device->index);
    unsigned percent = is(device->index, "stale") || is(device->index, "display") ? 90 : 0;

    find_users(device, NULL, &percent);
    *utilization = (nvmlUtilization_t){.gpu = percent < 100 ? percent : 100};
    return code;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t *memory)
{
    unsigned long long used = GIB / 2 + GIB * find_users(device, NULL, &(unsigned){0});

    *memory = (nvmlMemory_t){.total = 80 * GIB, .free = 80 * GIB - used, .used = used};
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned *power)
{
    *power = 1000 * SHOWN_WATTS;
    return answer(device->index);
}

nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t device, unsigned long long *energy)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    *energy = COUNTED_WATTS * (1000ULL * now.tv_sec + now.tv_nsec / 1000000);
    return is(device->index, "old") ? NVML_ERROR_NOT_SUPPORTED : answer(device->index);
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned *infoCount,
                                                     nvmlProcessInfo_t *infos)
{
    *infoCount = find_users(device, infos, &(unsigned){0});
    return answer(device->index);
}

nvmlReturn_t nvmlDeviceGetGraphicsRunningProcesses_v3(nvmlDevice_t device, unsigned *infoCount,
                                                      nvmlProcessInfo_t *infos)
{
    *infoCount = is(device->index, "display");
    *infos = (nvmlProcessInfo_t){.pid = 1};
    return NVML_SUCCESS;
}
