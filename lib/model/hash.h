/* Hash functions, and a lock-free table for code that cannot use map.h, which allocates. */
#ifndef PM_HASH_H
#define PM_HASH_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PM_GOLDEN UINT64_C(0x9e3779b97f4a7c15) /* 2^64 divided by the golden ratio */

/* FNV-1a of at most `size` bytes of a text, continuing from `hash` (0 to begin). Never 0. */
static inline uint64_t pm_hash_text(uint64_t hash, const char *text, size_t size)
{
    hash ^= UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < size && text[i]; i++)
        hash = (hash ^ (unsigned char)text[i]) * UINT64_C(0x100000001b3);
    return hash ? hash : 1;
}

static inline uint64_t pm_hash_number(uint64_t hash, uint64_t number)
{
    hash = (hash ^ number) * PM_GOLDEN;
    return (hash ^ hash >> 29) | (hash == 0);
}

/* A key's index in a table of `count` entries, a power of two above 1 (Fibonacci hashing). */
static inline unsigned pm_hash_index(uint64_t key, unsigned count)
{
    return key * PM_GOLDEN >> (64 - __builtin_ctz(count));
}

/* The same from the key's low half, which takes one instruction less. */
static inline unsigned pm_hash_index32(uint32_t key, unsigned count)
{
    return key * (uint32_t)(PM_GOLDEN >> 32) >> (32 - __builtin_ctz(count));
}

/* Returns the index of `key` in a table whose entries each begin with an _Atomic uint64_t key, 0
 * while free, and are never removed. Unless `added` is NULL, a new key takes a free entry and sets
 * `*added`. Returns -1 if the key is absent or finds no room near `first`. Any thread. */
static inline int pm_hash_probe(void *table, size_t entry_size, unsigned count, unsigned first,
                                uint64_t key, bool *added)
{
    for (unsigned i = 0; i < 32; i++) {
        unsigned index = (first + i * (i + 1) / 2) % count;
        _Atomic uint64_t *entry = (_Atomic uint64_t *)((char *)table + index * entry_size);
        uint64_t held = *entry;

        if (!held && !added)
            break;
        if (held ? held == key
                 : (*added = atomic_compare_exchange_strong(entry, &held, key)) || held == key)
            return (int)index;
    }
    return -1;
}

#endif
