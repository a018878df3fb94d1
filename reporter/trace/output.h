/* A buffered file that remembers its first error, so that writers need not check each write. */
#ifndef PM_TRACE_OUTPUT_H
#define PM_TRACE_OUTPUT_H

#include <jansson.h>
#include <stdint.h>
#include <stdio.h>

#include "reporter/base/error.h"

struct pm_output {
    const char *name;
    FILE *file;
    int error;
};

struct pm_output pm_output_open(const char *name);
void pm_output_bytes(struct pm_output *out, const void *bytes, size_t size);
void pm_output_text(struct pm_output *out, const char *text);
void pm_output_print(struct pm_output *out, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Compact, followed by `after`. */
void pm_output_json(struct pm_output *out, const json_t *value, const char *after);

int pm_output_close(struct pm_output *out, struct pm_error *error);

/* Writes up to 20 decimal digits without a final zero byte, and returns their end. */
static inline char *pm_put_number(char *to, uint64_t number)
{
    char digits[20];
    int count = 0;

    do
        digits[count++] = (char)('0' + number % 10);
    while (number /= 10);
    while (count > 0)
        *to++ = digits[--count];
    return to;
}

#endif
