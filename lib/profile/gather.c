#include "lib/profile/gather.h"

#include <stdbool.h>
#include <string.h>

#include "lib/model/hash.h"
#include "lib/profile/tree.h"

struct gathered {
    uint32_t slots, slot_size;
    char records[];
};

static struct pm_profile *slot(const struct gathered *data, uint32_t index)
{
    return (struct pm_profile *)(data->records + (size_t)index * data->slot_size);
}

/* Picks one rank of each group by a hash: a fixed position would always be on the same core. */
static bool stands_for_group(int rank, int ranks, int group)
{
    int first = rank / group * group, size = ranks - first < group ? ranks - first : group;

    return rank - first == (int)((first * PM_GOLDEN >> 32) % size);
}

/* Returns how many ranks share a slot. */
static int lay_out(struct gathered *all, int ranks)
{
    int group = (ranks - 1) / PM_GATHER_RANKS + 1;

    all->slots = (ranks - 1) / group + 2;
    all->slot_size = (PM_GATHER_BYTES - sizeof *all) / all->slots / 8 * 8;
    return group;
}

void pm_gather_fill(void *data, const struct pm_profile *profile, int ranks)
{
    struct gathered *all = data;
    int group = lay_out(all, ranks);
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

static size_t used_bytes(const struct pm_profile *record)
{
    return sizeof *record + record->paths_size + record->nodes * sizeof(struct pm_stack_node);
}

static bool is_whole(const struct pm_profile *record, size_t room, int ranks)
{
    if (room < sizeof *record || record->magic != PM_PROFILE_MAGIC || record->size > room ||
        record->size % 8 || record->paths_size % 8 || used_bytes(record) > record->size ||
        record->rank < 0 || record->rank >= ranks)
        return false;
    const struct pm_stack_node *nodes = pm_profile_nodes(record);
    for (uint32_t i = 1; i < record->nodes; i++)
        if (nodes[i].parent >= i || nodes[i].frame.module >= record->paths_size)
            return false;
    return record->nodes > 0 && record->nodes <= PM_PROFILE_NODES && record->paths_size > 0 &&
           !record->paths[record->paths_size - 1];
}

static void put(struct gathered *all, uint32_t index, const struct pm_profile *record)
{
    struct pm_profile *place = memset(slot(all, index), 0, all->slot_size);

    if (used_bytes(record) <= all->slot_size)
        memcpy(place, record, used_bytes(record));
    else
        pm_tree_shrink(record, place, all->slot_size);
}

void pm_gather_add(void *data, const void *records, size_t size, int ranks)
{
    struct gathered *all = data;
    int group = lay_out(all, ranks);

    for (size_t at = 0; at < size;) {
        const struct pm_profile *record = (const void *)((const char *)records + at);
        if (!is_whole(record, size - at, ranks))
            return;
        if (stands_for_group(record->rank, ranks, group))
            put(all, record->rank / group, record);
        if (busier(record, slot(all, all->slots - 1)))
            put(all, all->slots - 1, record);
        at += record->size;
    }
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
        size_t size = record->size = used_bytes(record);
        end = (char *)memmove(end, record, size) + size;
    }
    return end - (char *)data;
}
