#include "reporter/gpu/choose.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WORD_SIZE = 128 };

struct devices {
    int count;
    const struct pm_gpu_device *at[PM_GPUS_MAX]; /* NULL for one that is not known */
};

/* Takes the next member of a list, without the spaces around it. */
static bool next_word(const char **list, char word[WORD_SIZE])
{
    if (!*list || !**list)
        return false;
    *list += strspn(*list, " ");
    int length = (int)strcspn(*list, ",");
    snprintf(word, WORD_SIZE, "%.*s", length, *list);
    word[strcspn(word, " ")] = '\0';
    *list += length + ((*list)[length] == ',');
    return true;
}

static void append(struct devices *devices, const struct pm_gpu_device *device)
{
    if (devices->count < PM_GPUS_MAX)
        devices->at[devices->count++] = device;
}

static bool holds(const struct devices *devices, const struct pm_gpu_device *device)
{
    for (int i = 0; i < devices->count; i++)
        if (devices->at[i] == device)
            return true;
    return false;
}

static struct devices all_of(const struct pm_gpu_inventory *inventory)
{
    struct devices all = {0};

    for (int i = 0; i < inventory->count; i++)
        append(&all, &inventory->devices[i]);
    return all;
}

/* CUDA and ROCm take the start of a UUID, if it is that of only one device. */
static const struct pm_gpu_device *with_uuid(const struct devices *devices, const char *start)
{
    const struct pm_gpu_device *found = NULL;

    for (int i = 0; i < devices->count && strncmp(start, "GPU-", 4) == 0; i++) {
        if (strncasecmp(devices->at[i]->label.uuid, start, strlen(start)) != 0)
            continue;
        if (found)
            return NULL;
        found = devices->at[i];
    }
    return found;
}

static bool is_mig_slice(const char *uuid)
{
    return strncmp(uuid, "MIG-", 4) == 0;
}

static const struct pm_gpu_device *with_file(const struct pm_gpu_inventory *inventory,
                                             const char *name)
{
    for (const struct pm_gpu_device *device = inventory->devices;
         *name && device < inventory->devices + inventory->count; device++)
        if (strcmp(name, device->file) == 0 || strcmp(name, device->card) == 0)
            return device;
    return NULL;
}

static bool is_file_of_gpu(const char *name)
{
    return strncmp(name, "nvidia", 6) == 0 || strncmp(name, "renderD", 7) == 0 ||
           strncmp(name, "card", 4) == 0;
}

/* A file that is no GPU's only lets Slurm count. The job then uses the device with that number. */
static struct devices listed_in_gres(const struct pm_gpu_inventory *inventory, const char *files)
{
    struct devices listed = {0};
    char file[WORD_SIZE];

    while (next_word(&files, file)) {
        const char *name = basename(file);
        bool by_number = !is_file_of_gpu(name) && listed.count < inventory->count;

        append(&listed, by_number ? &inventory->devices[listed.count] : with_file(inventory, name));
    }
    return listed;
}

static int by_file(const void *a, const void *b)
{
    return strverscmp((*(const struct pm_gpu_device *const *)a)->file,
                      (*(const struct pm_gpu_device *const *)b)->file);
}

/* AutoDetect finds one vendor's GPUs. It keeps those that gres.conf lists, if that lists any. */
static struct devices as_slurm_numbers(const struct pm_gpu_inventory *inventory,
                                       const struct pm_gpu_allocation *allocation)
{
    struct devices listed = listed_in_gres(inventory, allocation->files), detected = {0};

    if (allocation->order == PM_GRES_AS_LISTED)
        return listed;
    for (const struct pm_gpu_device *device = inventory->devices;
         device < inventory->devices + inventory->count; device++) {
        if (listed.count ? !holds(&listed, device) : device->vendor != inventory->devices->vendor)
            continue;
        append(&detected, device);
        for (uint32_t i = 1; i < device->slices && allocation->order == PM_GRES_BY_VENDOR; i++)
            append(&detected, device);
    }
    if (allocation->order == PM_GRES_BY_FILE)
        qsort(detected.at, detected.count, sizeof(void *), by_file);
    return detected;
}

void pm_gpu_list_allocated(struct pm_gpu_choice *choice, const char *indexes)
{
    char word[WORD_SIZE];

    for (choice->count = 0; choice->count < PM_GPUS_MAX && next_word(&indexes, word);)
        choice->gpus[choice->count++] =
            (struct pm_gpu_chosen){.index = (int)(strtoul(word, NULL, 10) & INT16_MAX)};
}

void pm_gpu_choose_allocated(struct pm_gpu_choice *choice, const struct pm_gpu_inventory *inventory,
                             const struct pm_gpu_allocation *allocation)
{
    struct devices all = all_of(inventory), numbered = as_slurm_numbers(inventory, allocation);
    enum pm_gpu_fault missing =
        inventory->nvml_fault && (!all.count || strstr(allocation->files, "nvidia"))
            ? inventory->nvml_fault
            : PM_GPU_NOT_FOUND;
    const char *uuids = allocation->uuids;

    pm_gpu_list_allocated(choice, allocation->indexes);
    for (struct pm_gpu_chosen *gpu = choice->gpus; gpu < choice->gpus + choice->count; gpu++) {
        char uuid[WORD_SIZE] = "";

        next_word(&uuids, uuid);
        if (is_mig_slice(uuid)) {
            gpu->fault = PM_GPU_PARTITIONED;
            continue;
        }
        gpu->device = with_uuid(&all, uuid);
        if (!gpu->device && gpu->index < numbered.count)
            gpu->device = numbered.at[gpu->index];
        gpu->fault = gpu->device ? gpu->device->fault : missing;
    }
}

static struct devices reachable(const struct pm_gpu_inventory *inventory, enum pm_gpu_vendor vendor)
{
    struct devices found = {0};

    for (int i = 0; i < inventory->count; i++)
        if (inventory->devices[i].vendor == vendor && !inventory->devices[i].is_hidden)
            append(&found, &inventory->devices[i]);
    return found;
}

/* Applies a variable such as CUDA_VISIBLE_DEVICES, whose list ends at its first wrong member.
 * A MIG slice is given as NULL. */
static struct devices filtered(const struct devices *all, const char *list, bool has_mig)
{
    struct devices visible = {0};
    char word[WORD_SIZE];

    if (!list)
        return *all;
    while (next_word(&list, word)) {
        long number = isdigit((unsigned char)*word) ? strtol(word, NULL, 10) : all->count;
        const struct pm_gpu_device *device =
            number < all->count ? all->at[number] : with_uuid(all, word);

        if (!(has_mig && is_mig_slice(word)) && (!device || holds(&visible, device)))
            break;
        append(&visible, device);
    }
    return visible;
}

/* CUDA numbers the fastest GPU first unless it is told otherwise, and NVML cannot tell which that
 * is. Among equal ones, both go by the PCI bus. */
static bool is_order_unknown(const struct devices *all, const char *list)
{
    const char *order = getenv("CUDA_DEVICE_ORDER");

    if (!list || !isdigit((unsigned char)*list) || (order && strcmp(order, "PCI_BUS_ID") == 0))
        return false;
    for (int i = 1; i < all->count; i++)
        if (strcmp(all->at[i]->label.name, all->at[0]->label.name) != 0 && !all->at[i]->fault &&
            !all->at[0]->fault)
            return true;
    return false;
}

static void add_visible(struct pm_gpu_choice *choice, const struct devices *visible, bool is_sure)
{
    for (int i = 0; i < visible->count && choice->count < PM_GPUS_MAX; i++, choice->count++) {
        const struct pm_gpu_device *device = is_sure ? visible->at[i] : NULL;
        enum pm_gpu_fault fault = device    ? device->fault
                                  : is_sure ? PM_GPU_PARTITIONED
                                            : PM_GPU_AMBIGUOUS;

        choice->gpus[choice->count] = (struct pm_gpu_chosen){choice->count, fault, device};
    }
}

void pm_gpu_choose_visible(struct pm_gpu_choice *choice, const struct pm_gpu_inventory *inventory)
{
    const char *cuda = getenv("CUDA_VISIBLE_DEVICES"), *hip = getenv("HIP_VISIBLE_DEVICES");
    struct devices nvidia = reachable(inventory, PM_GPU_NVIDIA);
    struct devices amd = reachable(inventory, PM_GPU_AMD),
                   visible = filtered(&nvidia, cuda, nvidia.count);

    choice->count = 0;
    add_visible(choice, &visible,
                visible.count == nvidia.count || !is_order_unknown(&nvidia, cuda));
    /* HIP chooses among those that ROCr shows it, and also reads CUDA's variable. */
    amd = filtered(&amd, getenv("ROCR_VISIBLE_DEVICES"), false);
    visible = filtered(&amd, hip ? hip : cuda, false);
    add_visible(choice, &visible, true);
}
