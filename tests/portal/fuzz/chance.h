/* Random numbers that depend on the seed alone (SplitMix64). */
#ifndef FUZZ_CHANCE_H
#define FUZZ_CHANCE_H

#include <stdint.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define ONE_OF(state, array) ((array)[below(state, COUNT(array))])

static inline uint64_t any(uint64_t *state)
{
    uint64_t mixed = *state += UINT64_C(0x9e3779b97f4a7c15);

    mixed = (mixed ^ mixed >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94d049bb133111eb);
    return mixed ^ mixed >> 31;
}

static inline uint64_t below(uint64_t *state, uint64_t limit)
{
    return limit ? any(state) % limit : 0;
}

#endif
