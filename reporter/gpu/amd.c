/* AMD's GPUs, from the files of the amdgpu driver and of its compute interface, KFD. */
#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "reporter/gpu/device.h"

#define KFD "/sys/class/kfd/kfd"
#define DEVICE "/sys/class/drm/%s/device/%s"

enum { TEXT_SIZE = 4096 /* all that a file of sysfs can hold */ };

/* Reads the first file that matches `pattern`. The text is empty if there is none. */
static const char *read_match(const char *pattern, char text[TEXT_SIZE])
{
    glob_t found;
    int fd = glob(pattern, 0, NULL, &found) ? -1 : open(*found.gl_pathv, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, text, TEXT_SIZE - 1);

    globfree(&found);
    if (fd >= 0)
        close(fd);
    size -= size > 0 && text[size - 1] == '\n';
    text[size > 0 ? size : 0] = '\0';
    return text;
}

static double number_in(const char *text)
{
    char *end;
    double number = text ? strtod(text, &end) : NAN;

    return text && end > text && number >= 0 && number < PM_GPU_FIGURE_MAX ? number : NAN;
}

static const char *text_of(const struct pm_gpu_device *device, const char *name,
                           char text[TEXT_SIZE])
{
    char pattern[PATH_MAX];

    snprintf(pattern, sizeof pattern, DEVICE, device->file, name);
    return read_match(pattern, text);
}

static double number_of(const struct pm_gpu_device *device, const char *name)
{
    char text[TEXT_SIZE];

    return number_in(text_of(device, name, text));
}

static struct pm_gpu_reading read_device(const struct pm_gpu_device *device)
{
    char text[TEXT_SIZE];

    /* To read a sleeping GPU wakes it or fails, by the kernel's version. */
    if (strcmp(text_of(device, "power/runtime_status", text), "suspended") == 0)
        return (struct pm_gpu_reading){.energy_j = NAN};
    double percent = number_of(device, "gpu_busy_percent");
    if (!(percent <= 100))
        return (struct pm_gpu_reading){.fault = *text_of(device, "vendor", text) ? PM_GPU_FAILED
                                                                                 : PM_GPU_LOST};
    /* A chip has either file or both. hwmon's units are millionths. */
    double power = number_of(device, "hwmon/hwmon*/power1_average");
    power = isnan(power) ? number_of(device, "hwmon/hwmon*/power1_input") : power;
    return (struct pm_gpu_reading){.busy = percent / 100,
                                   .memory_bytes = number_of(device, "mem_info_vram_used"),
                                   .power_w = power / 1e6,
                                   .energy_j =
                                       number_of(device, "hwmon/hwmon*/energy1_input") / 1e6};
}

/* A process has an entry for each GPU that it can see, and memory on those that it uses. */
static int list_processes(const struct pm_gpu_device *device, struct pm_gpu_process *processes)
{
    DIR *folder = opendir(KFD "/proc");
    char path[PATH_MAX], text[TEXT_SIZE];
    int count = 0;

    if (!folder)
        return -1;
    for (const struct dirent *entry; count < PM_GPU_PROCESSES_MAX && (entry = readdir(folder));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

        snprintf(path, sizeof path, KFD "/proc/%d/vram_%u", pid, device->kfd_id);
        if (pid > 0 && number_in(read_match(path, text)) > 0)
            processes[count++] = (struct pm_gpu_process){pid, true};
    }
    closedir(folder);
    return count;
}

static void name_card(struct pm_gpu_device *device)
{
    char pattern[PATH_MAX];
    glob_t found;

    snprintf(pattern, sizeof pattern, DEVICE, device->file, "drm/card*");
    if (glob(pattern, 0, NULL, &found) == 0)
        snprintf(device->card, sizeof device->card, "%s", basename(*found.gl_pathv));
    globfree(&found);
}

static struct pm_gpu_device describe(uint32_t kfd_id, int minor)
{
    struct pm_gpu_device device = {.vendor = PM_GPU_AMD,
                                   .read = read_device,
                                   .list_processes = list_processes,
                                   .kfd_id = kfd_id};
    struct pm_gpu_label *label = &device.label;
    char text[TEXT_SIZE], path[PATH_MAX];

    snprintf(device.file, sizeof device.file, "renderD%d", minor);
    name_card(&device);
    snprintf(path, sizeof path, "/dev/dri/%s", device.file);
    device.is_hidden = access(path, R_OK | W_OK) < 0;
    snprintf(label->name, sizeof label->name, "%.95s",
             *text_of(&device, "product_name", text) ? text : "AMD GPU");
    if (*text_of(&device, "unique_id", text))
        snprintf(label->uuid, sizeof label->uuid, "GPU-%.32s", text);
    label->memory_bytes = number_of(&device, "mem_info_vram_total");
    /* The first partition of a divided GPU has the figures of the whole, and the others none. */
    if (*text_of(&device, "current_compute_partition", text)
            ? strcmp(text, "SPX") != 0
            : strstr(text_of(&device, "uevent", text), "amdgpu_xcp") != NULL)
        device.fault = PM_GPU_PARTITIONED;
    return device;
}

/* KFD's nodes are the processors and the GPUs, in the order in which ROCm numbers them. */
void pm_gpu_find_amd(struct pm_gpu_inventory *inventory)
{
    static const char key[] = "drm_render_minor ";
    char path[PATH_MAX], text[TEXT_SIZE];

    for (int node = 0; inventory->count < PM_GPUS_MAX; node++) {
        snprintf(path, sizeof path, KFD "/topology/nodes/%d", node);
        if (access(path, F_OK) < 0)
            return;
        snprintf(path, sizeof path, KFD "/topology/nodes/%d/gpu_id", node);
        double id = number_in(read_match(path, text));
        snprintf(path, sizeof path, KFD "/topology/nodes/%d/properties", node);
        const char *line = strstr(read_match(path, text), key);
        double minor = number_in(line ? line + strlen(key) : NULL);

        if (id > 0 && id <= UINT32_MAX && minor > 0 && minor < INT_MAX)
            inventory->devices[inventory->count++] = describe((uint32_t)id, (int)minor);
    }
}
