/* Damage to binary data. */
#ifndef FUZZ_DAMAGE_H
#define FUZZ_DAMAGE_H

#include <stddef.h>

#include "tests/portal/fuzz/chance.h"

/* Changes word `at` of `count`, and at times those that follow it. */
static inline void damage_words(uint64_t *chance, uint32_t *words, size_t at, size_t count)
{
    static const uint32_t edges[] = {0,          1,          2,         3,          511,
                                     1024,       1025,       1 << 20,   0x7fffffff, 0x80000000,
                                     0xffffffff, 0x7ff00000, 0x41414141};
    size_t run = below(chance, 8) ? 1 : 1 + below(chance, 300);
    uint32_t value = below(chance, 3) ? ONE_OF(chance, edges) : any(chance);

    if (below(chance, 4) == 0)
        value = words[at] ^ 1U << below(chance, 32);
    for (size_t i = at; i < at + run && i < count; i++)
        words[i] = value;
}

#endif
