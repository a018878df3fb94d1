/* JSON values from what a page holds, which need not be valid text or a sane number. */
#ifndef PM_VALUES_H
#define PM_VALUES_H

#include <jansson.h>
#include <stdint.h>

/* At most `size` bytes. Null if empty. If it is not UTF-8, each byte outside ASCII becomes "?". */
json_t *pm_value_text(const char *text, size_t size);
#define PM_VALUE_TEXT(array) pm_value_text(array, sizeof(array))

json_t *pm_value_count(uint64_t count);

/* Rounded to nanoseconds and never negative; null for NAN. */
json_t *pm_value_seconds(double seconds);

#endif
