#include "reporter/base/values.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

json_t *pm_value_text(const char *text, size_t size)
{
    size_t length = strnlen(text, size);
    json_t *value = length ? json_stringn(text, length) : json_null();
    char *plain = value ? NULL : strndup(text, length);

    if (!plain)
        return value;
    for (char *c = plain; *c; c++)
        *c = *c & 0x80 ? '?' : *c;
    value = json_string(plain);
    free(plain);
    return value;
}

json_t *pm_value_count(uint64_t count)
{
    return json_integer(count > INT64_MAX ? INT64_MAX : (json_int_t)count);
}

json_t *pm_value_seconds(double seconds)
{
    double ns = round(seconds * 1e9);
    return isfinite(ns) ? json_real(ns > 0 ? ns / 1e9 : 0) : json_null();
}
