#include "reporter/base/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { KEY_SIZE = 64 };

/* Moves the first key of `*path` into `key`, unless it is the last one. */
static bool take_key(const char **path, char key[KEY_SIZE])
{
    const char *dot = strchr(*path, '.');

    if (!dot || dot - *path >= KEY_SIZE)
        return false;
    *(char *)mempcpy(key, *path, dot - *path) = '\0';
    *path = dot + 1;
    return true;
}

json_t *pm_json_get(const json_t *object, const char *path)
{
    for (char key[KEY_SIZE]; take_key(&path, key);)
        object = json_object_get(object, key);
    return json_object_get(object, path);
}

void pm_json_set(json_t *object, const char *path, json_t *value)
{
    for (char key[KEY_SIZE]; take_key(&path, key); object = json_object_get(object, key)) {
        const json_t *child = json_object_get(object, key);

        if (!json_is_object(child))
            json_object_set_new(object, key, json_object());
    }
    json_object_set_new(object, path, value);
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

int pm_json_compare_down(const void *a, const void *b, const char *number, const char *tie)
{
    const json_t *left = *(json_t *const *)a, *right = *(json_t *const *)b;
    double more = pm_json_number_or(right, number, 0) - pm_json_number_or(left, number, 0);

    if (more == 0)
        more = pm_json_number_or(left, tie, 0) - pm_json_number_or(right, tie, 0);
    if (more == 0)
        return strverscmp(pm_json_text_or(left, tie, ""), pm_json_text_or(right, tie, ""));
    return more > 0 ? 1 : -1;
}

json_t *pm_json_group(const json_t *rows, const char *path)
{
    json_t *groups = json_object();

    for (size_t i = 0; i < json_array_size(rows); i++) {
        const char *key = pm_json_text_or(json_array_get(rows, i), path, "");

        if (!json_object_get(groups, key))
            json_object_set_new(groups, key, json_array());
        json_array_append(json_object_get(groups, key), json_array_get(rows, i));
    }
    return groups;
}
