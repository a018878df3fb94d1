#include "reporter/profile/index.h"

#include <stdlib.h>
#include <string.h>

#include "reporter/util/error.h"

void *pm_profile_allocate(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);

    if (!memory) {
        pm_warn("out of memory for the profile");
        exit(1);
    }
    return memory;
}

static uint32_t *bucket_of(const struct pm_index *index, uint64_t key)
{
    uint32_t mask = 2 * index->capacity - 1;
    uint32_t at = (key ^ key >> 29) * UINT64_C(0x9e3779b97f4a7c15) >> 32 & mask;

    while (index->buckets[at] && index->keys[index->buckets[at] - 1] != key)
        at = (at + 1) & mask;
    return &index->buckets[at];
}

static void grow(struct pm_index *index)
{
    struct pm_index old = *index;

    index->capacity = old.capacity ? 2 * old.capacity : 64;
    index->rows = pm_profile_allocate(index->capacity, index->row_size);
    index->keys = pm_profile_allocate(index->capacity, sizeof *index->keys);
    index->buckets = pm_profile_allocate(index->capacity, 2 * sizeof *index->buckets);
    if (old.count)
        memcpy(index->rows, old.rows, old.count * old.row_size);
    for (uint32_t i = 0; i < old.count; i++) {
        index->keys[i] = old.keys[i];
        *bucket_of(index, old.keys[i]) = i + 1;
    }
    pm_index_free(&old);
}

uint32_t pm_index_find(struct pm_index *index, uint64_t key, bool *added)
{
    if (index->count == index->capacity)
        grow(index);
    uint32_t *bucket = bucket_of(index, key);

    if (added)
        *added = !*bucket;
    if (!*bucket) {
        index->keys[index->count] = key;
        *bucket = ++index->count;
    }
    return *bucket - 1;
}

void pm_index_free(struct pm_index *index)
{
    free(index->rows);
    free(index->keys);
    free(index->buckets);
}

/* FNV-1a, with the final zero. */
uint64_t pm_index_hash(uint64_t key, const char *text)
{
    const unsigned char *at = (const unsigned char *)(text ? text : "");

    key ^= UINT64_C(0xcbf29ce484222325);
    do
        key = (key ^ *at) * UINT64_C(0x100000001b3);
    while (*at++);
    return key;
}
