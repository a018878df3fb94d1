/* Linear probing in a table that is at most half full. */
#include "lib/model/map.h"

#include <stdlib.h>
#include <string.h>

int pm_map_grow(struct pm_map *map)
{
    struct pm_map old = *map;
    size_t capacity = old.capacity ? 2 * old.capacity : 64;
    char *entries = calloc(capacity, map->entry_size);

    if (!entries)
        return -1;
    map->capacity = capacity;
    map->entries = entries;
    for (size_t i = 0; i < old.capacity; i++) {
        const struct pm_map_key *key = pm_map_at(&old, i);
        if (key->hash)
            memcpy(pm_map_probe(map, key->a, key->b), key, map->entry_size);
    }
    free(old.entries);
    return 0;
}

static size_t index_of(const struct pm_map *map, const void *value)
{
    return (uint64_t)((const char *)value - map->entries) / map->entry_size;
}

void *pm_map_next(const struct pm_map *map, const void *value)
{
    for (size_t i = value ? index_of(map, value) + 1 : 0; i < map->capacity; i++)
        if (pm_map_at(map, i)->hash)
            return pm_map_at(map, i) + 1;
    return NULL;
}

void pm_map_clear(struct pm_map *map)
{
    free(map->entries);
    *map = (struct pm_map){.entry_size = map->entry_size};
}
