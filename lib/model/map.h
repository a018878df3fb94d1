/* A hash table from two words to a value of a fixed size. Not thread-safe. */
#ifndef PM_MAP_H
#define PM_MAP_H

#include <string.h>

#include "lib/model/hash.h"

struct pm_map {
    size_t entry_size, capacity, count;
    char *entries;
};

struct pm_map_key {
    uint64_t a, b;
    uint64_t hash; /* a free entry is all zeros */
};

/* An empty map. */
#define PM_MAP(type)                                                                               \
    {                                                                                              \
        .entry_size = sizeof(struct pm_map_key) + (sizeof(type) + 7) / 8 * 8                       \
    }

/* A well-mixed word that depends on the order of its arguments. */
static inline uint64_t pm_mix(uint64_t a, uint64_t b)
{
    uint64_t x = (a + 1) * PM_GOLDEN;

    x = (x ^ (x >> 29) ^ b) * UINT64_C(0xd6e8feb86659fd93);
    return x ^ (x >> 32);
}

static inline struct pm_map_key *pm_map_at(const struct pm_map *map, size_t index)
{
    return (struct pm_map_key *)(map->entries + (index & (map->capacity - 1)) * map->entry_size);
}

static inline uint64_t pm_map_hash(uint64_t a, uint64_t b)
{
    return pm_mix(a, b) | UINT64_C(1) << 63;
}

/* The key's entry, or the free one where it belongs. */
static inline struct pm_map_key *pm_map_probe(const struct pm_map *map, uint64_t a, uint64_t b)
{
    for (size_t i = pm_map_hash(a, b);; i++) {
        struct pm_map_key *key = pm_map_at(map, i);
        if (!key->hash || (key->a == a && key->b == b))
            return key;
    }
}

int pm_map_grow(struct pm_map *map);

/* These two return a value that stays in place until the next put or remove. pm_map_put adds a
 * value of zeros if the key is new, and returns NULL without memory. */
static inline void *pm_map_get(const struct pm_map *map, uint64_t a, uint64_t b)
{
    struct pm_map_key *key = map->count ? pm_map_probe(map, a, b) : NULL;
    return key && key->hash ? key + 1 : NULL;
}

static inline void *pm_map_put(struct pm_map *map, uint64_t a, uint64_t b)
{
    if (2 * map->count >= map->capacity && pm_map_grow(map) < 0)
        return NULL;
    struct pm_map_key *key = pm_map_probe(map, a, b);
    if (!key->hash) {
        *key = (struct pm_map_key){a, b, pm_map_hash(a, b)};
        map->count++;
    }
    return key + 1;
}

static inline void pm_map_remove(struct pm_map *map, void *value)
{
    struct pm_map_key *hole = (struct pm_map_key *)value - 1;
    size_t place = hole->hash, mask = map->capacity - 1;

    while (pm_map_at(map, place) != hole)
        place++;
    /* Later entries move into the hole unless that would put them before their home. */
    for (size_t i = place + 1; pm_map_at(map, i)->hash; i++) {
        struct pm_map_key *key = pm_map_at(map, i);
        if (((i - key->hash) & mask) >= i - place) {
            memcpy(hole, key, map->entry_size);
            hole = key;
            place = i;
        }
    }
    memset(hole, 0, map->entry_size);
    map->count--;
}

/* The value after `value`, or the first for NULL, or NULL at the end. */
void *pm_map_next(const struct pm_map *map, const void *value);

void pm_map_clear(struct pm_map *map);

#endif
