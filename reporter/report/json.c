#include "reporter/report/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

json_t *pm_json_get(const json_t *object, const char *path)
{
    for (const char *dot; (dot = strchr(path, '.')); path = dot + 1) {
        char key[64];

        if ((size_t)(dot - path) >= sizeof key)
            return NULL;
        *(char *)mempcpy(key, path, dot - path) = '\0';
        object = json_object_get(object, key);
    }
    return json_object_get(object, path);
}

double pm_json_number_or(const json_t *object, const char *path, double otherwise)
{
    const json_t *value = pm_json_get(object, path);

    return json_is_number(value) ? json_number_value(value) : otherwise;
}

double pm_json_number(const json_t *object, const char *path)
{
    return pm_json_number_or(object, path, NAN);
}

const char *pm_json_text(const json_t *object, const char *path)
{
    return json_string_value(pm_json_get(object, path));
}

const char *pm_json_text_or(const json_t *object, const char *path, const char *otherwise)
{
    const char *text = pm_json_text(object, path);

    return text ? text : otherwise;
}

bool pm_json_text_is(const json_t *object, const char *path, const char *text)
{
    const char *found = pm_json_text(object, path);

    return found && strcmp(found, text) == 0;
}

bool pm_json_is_true(const json_t *object, const char *path)
{
    const json_t *value = pm_json_get(object, path);

    return json_is_true(value);
}

json_t *pm_json_real(double number)
{
    return isfinite(number) ? json_real(number) : json_null();
}

json_t *pm_json_count(double number)
{
    /* The bytes of a large run can pass what a JSON integer holds here. */
    return fabs(number) < 0x1p63 ? json_integer(llround(number)) : pm_json_real(number);
}

void pm_json_sort(json_t *array, int (*compare)(const void *, const void *))
{
    size_t size = json_array_size(array);
    json_t **elements = size > 1 ? calloc(size, sizeof(json_t *)) : NULL;

    if (!elements)
        return;
    for (size_t i = 0; i < size; i++)
        elements[i] = json_incref(json_array_get(array, i));
    qsort(elements, size, sizeof(json_t *), compare);
    for (size_t i = 0; i < size; i++)
        json_array_set_new(array, i, elements[i]);
    free(elements);
}

void pm_json_truncate(json_t *array, size_t size)
{
    while (json_array_size(array) > size)
        json_array_remove(array, json_array_size(array) - 1);
}
