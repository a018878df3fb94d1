#include "lib/model/pack.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { WORD = 8 };

struct run {
    uint32_t zeros, others; /* in words */
};

static bool is_zero(const char *word)
{
    uint64_t value;

    memcpy(&value, word, WORD);
    return value == 0;
}

void *pm_pack(const void *data, size_t size, size_t *packed_size)
{
    const char *in = data, *end = in + size / WORD * WORD;
    char *packed = malloc(PM_PACKED_MAX(size));
    size_t length = 0;

    if (!packed)
        return NULL;
    while (in < end) {
        struct run run = {0};
        for (; in < end && is_zero(in); in += WORD)
            run.zeros++;
        const char *others = in;
        for (; in < end && !is_zero(in); in += WORD)
            run.others++;
        memcpy(packed + length, &run, sizeof run);
        memcpy(packed + length + sizeof run, others, in - others);
        length += sizeof run + (in - others);
    }
    *packed_size = length;
    char *fitted = length ? realloc(packed, length) : NULL;
    return fitted ? fitted : packed;
}

int pm_unpack(const void *packed, size_t packed_size, void *data, size_t size)
{
    const char *in = packed;
    char *out = data;

    while (packed_size >= sizeof(struct run)) {
        struct run run;
        memcpy(&run, in, sizeof run);
        in += sizeof run;
        packed_size -= sizeof run;

        uint64_t zeros = (uint64_t)run.zeros * WORD, others = (uint64_t)run.others * WORD;
        if (others > packed_size || zeros + others > size)
            return -1;
        memset(out, 0, zeros);
        memcpy(out + zeros, in, others);
        in += others;
        packed_size -= others;
        out += zeros + others;
        size -= zeros + others;
    }
    return packed_size || size ? -1 : 0;
}
