#include "lib/profile/gather.h"

#include <stdbool.h>
#include <string.h>

#include "lib/profile/tree.h"

struct gathered {
    uint32_t slots, slot_size;
    char records[];
};

static struct pm_profile *slot(const struct gathered *data, uint32_t index)
{
    return (struct pm_profile *)(data->records + (size_t)index * data->slot_size);
}

/* A fixed place in the group would always fall on the same cores of a node. */
static bool stands_for_group(int rank, int ranks, int group)
{
    int first = rank / group * group, size = ranks - first < group ? ranks - first : group;

    return rank - first == (int)((first * UINT64_C(0x9e3779b97f4a7c15) >> 32) % size);
}

void pm_gather_fill(void *data, const struct pm_profile *profile, int ranks)
{
    struct gathered *all = data;
    int group = (ranks + PM_GATHER_RANKS - 1) / PM_GATHER_RANKS;

    all->slots = (ranks + group - 1) / group + 1;
    all->slot_size = (PM_GATHER_BYTES - sizeof *all) / all->slots / 8 * 8;
    struct pm_profile *busiest = slot(all, all->slots - 1);
    if (pm_tree_shrink(profile, busiest, all->slot_size) == 0 &&
        stands_for_group(profile->rank, ranks, group))
        memcpy(slot(all, profile->rank / group), busiest, all->slot_size);
}

static bool busier(const struct pm_profile *a, const struct pm_profile *b)
{
    if (!a->magic || !b->magic)
        return a->magic;
    return a->useful != b->useful ? a->useful > b->useful : a->rank < b->rank;
}

void pm_gather_merge(void *into, const void *from)
{
    const struct gathered *other = from;
    struct gathered *all = into;

    if (!all->slots)
        *all = *other;
    for (uint32_t i = 0; i < other->slots; i++)
        if (busier(slot(other, i), slot(all, i)))
            memcpy(slot(all, i), slot(other, i), all->slot_size);
}

size_t pm_gather_pack(void *data)
{
    struct gathered *all = data;
    uint32_t slots = all->slots, slot_size = all->slot_size;
    char *from = all->records, *end = data;

    if (!slots)
        return 0;
    struct pm_profile *busiest = slot(all, slots - 1);
    for (uint32_t i = 0; i < slots; i++, from += slot_size) {
        struct pm_profile *record = (struct pm_profile *)from;

        if (!record->magic)
            continue;
        if (record != busiest && record->rank == busiest->rank)
            busiest->magic = 0;
        size_t size = record->size = (char *)(pm_profile_nodes(record) + record->nodes) - from;
        end = (char *)memmove(end, record, size) + size;
    }
    return end - (char *)data;
}
