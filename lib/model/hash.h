#ifndef PM_HASH_H
#define PM_HASH_H

#include <stddef.h>
#include <stdint.h>

/* FNV-1a of at most `size` bytes of a text, going on from `hash` (0 to begin). Never 0. */
static inline uint64_t pm_hash_text(uint64_t hash, const char *text, size_t size)
{
    hash ^= UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < size && text[i]; i++)
        hash = (hash ^ (unsigned char)text[i]) * UINT64_C(0x100000001b3);
    return hash ? hash : 1;
}

static inline uint64_t pm_hash_number(uint64_t hash, uint64_t number)
{
    hash = (hash ^ number) * UINT64_C(0x9e3779b97f4a7c15);
    return (hash ^ hash >> 29) | (hash == 0);
}

#endif
