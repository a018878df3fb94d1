/* Linear probing in a table that is at most half full. */
#include "lib/trace/map.h"

#include <stdlib.h>
#include <string.h>

static struct pm_map_key *at(const struct pm_map *map, size_t index)
{
    return (struct pm_map_key *)(map->entries + (index & (map->capacity - 1)) * map->entry_size);
}

static uint64_t hash_of(uint64_t a, uint64_t b)
{
    return pm_mix(a, b) | UINT64_C(1) << 63;
}

/* The key's entry, or the free one where it belongs. */
static struct pm_map_key *probe(const struct pm_map *map, uint64_t a, uint64_t b)
{
    for (size_t i = hash_of(a, b);; i++) {
        struct pm_map_key *key = at(map, i);
        if (!key->hash || (key->a == a && key->b == b))
            return key;
    }
}

static int grow(struct pm_map *map)
{
    struct pm_map old = *map;
    size_t capacity = old.capacity ? 2 * old.capacity : 64;
    char *entries = calloc(capacity, map->entry_size);

    if (!entries)
        return -1;
    map->capacity = capacity;
    map->entries = entries;
    for (size_t i = 0; i < old.capacity; i++) {
        const struct pm_map_key *key = at(&old, i);
        if (key->hash)
            memcpy(probe(map, key->a, key->b), key, map->entry_size);
    }
    free(old.entries);
    return 0;
}

void *pm_map_get(const struct pm_map *map, uint64_t a, uint64_t b)
{
    struct pm_map_key *key = map->count ? probe(map, a, b) : NULL;
    return key && key->hash ? key + 1 : NULL;
}

void *pm_map_put(struct pm_map *map, uint64_t a, uint64_t b)
{
    if (2 * map->count >= map->capacity && grow(map) < 0)
        return NULL;
    struct pm_map_key *key = probe(map, a, b);
    if (!key->hash) {
        *key = (struct pm_map_key){a, b, hash_of(a, b)};
        memset(key + 1, 0, map->entry_size - sizeof *key);
        map->count++;
    }
    return key + 1;
}

static size_t index_of(const struct pm_map *map, const void *value)
{
    return (uint64_t)((const char *)value - map->entries) / map->entry_size;
}

void pm_map_remove(struct pm_map *map, void *value)
{
    struct pm_map_key *hole = (struct pm_map_key *)value - 1;
    size_t place = hole->hash, mask = map->capacity - 1;

    while (at(map, place) != hole)
        place++;
    /* Later entries move into the hole unless that would put them before their home. */
    for (size_t i = place + 1; at(map, i)->hash; i++) {
        struct pm_map_key *key = at(map, i);
        if (((i - key->hash) & mask) >= i - place) {
            memcpy(hole, key, map->entry_size);
            hole = key;
            place = i;
        }
    }
    hole->hash = 0;
    map->count--;
}

void *pm_map_next(const struct pm_map *map, const void *value)
{
    for (size_t i = value ? index_of(map, value) + 1 : 0; i < map->capacity; i++)
        if (at(map, i)->hash)
            return at(map, i) + 1;
    return NULL;
}

void pm_map_clear(struct pm_map *map)
{
    free(map->entries);
    *map = (struct pm_map){.entry_size = map->entry_size};
}
