/* A growing array whose rows are found by a 64-bit key and keep their numbers. */
#ifndef PM_INDEX_H
#define PM_INDEX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Start with all zeros but `row_size`. */
struct pm_index {
    size_t row_size;
    void *rows; /* moves when a row is added */
    uint64_t *keys;
    uint32_t *buckets;
    uint32_t count, capacity;
};

/* The number of the key's row, which is added as zeros if it is new. `added` may be NULL. */
uint32_t pm_index_find(struct pm_index *index, uint64_t key, bool *added);

void pm_index_free(struct pm_index *index);

static inline uint64_t pm_index_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

/* Mixes a text, which may be NULL, into a key. */
uint64_t pm_index_hash(uint64_t key, const char *text);

/* Zeroed memory. Like pm_index_find, it ends the reporter with a message if there is none. */
void *pm_profile_allocate(size_t count, size_t size);

#endif
