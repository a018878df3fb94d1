/* A hash table from two words to a value of a fixed size. Not thread-safe. */
#ifndef PM_MAP_H
#define PM_MAP_H

#include <stddef.h>
#include <stdint.h>

struct pm_map {
    size_t entry_size, capacity, count;
    char *entries;
};

struct pm_map_key {
    uint64_t a, b;
    uint64_t hash; /* 0 in a free entry */
};

/* An empty map. */
#define PM_MAP(type)                                                                               \
    {                                                                                              \
        .entry_size = sizeof(struct pm_map_key) + (sizeof(type) + 7) / 8 * 8                       \
    }

/* A well-mixed word that depends on the order of its arguments. */
static inline uint64_t pm_mix(uint64_t a, uint64_t b)
{
    uint64_t x = (a + 1) * UINT64_C(0x9e3779b97f4a7c15);

    x = (x ^ (x >> 29) ^ b) * UINT64_C(0xd6e8feb86659fd93);
    return x ^ (x >> 32);
}

/* These two return a value that stays in place until the next put or remove. pm_map_put adds a
 * value of zeros if the key is new, and returns NULL without memory. */
void *pm_map_get(const struct pm_map *map, uint64_t a, uint64_t b);
void *pm_map_put(struct pm_map *map, uint64_t a, uint64_t b);

void pm_map_remove(struct pm_map *map, void *value);

/* The value after `value`, or the first for NULL, or NULL at the end. */
void *pm_map_next(const struct pm_map *map, const void *value);

void pm_map_clear(struct pm_map *map);

#endif
