/* Reading and writing members of a JSON object. `object` may be NULL or of any type. */
#ifndef PM_JSON_H
#define PM_JSON_H

#include <jansson.h>
#include <stdbool.h>

/* In all readers, `path` is a key, or keys joined by dots: "useful_s.mean". */
json_t *pm_json_get(const json_t *object, const char *path);

/* NAN, or `otherwise`, unless there is a number. */
double pm_json_number(const json_t *object, const char *path);
double pm_json_number_or(const json_t *object, const char *path, double otherwise);

/* NULL, or `otherwise`, unless there is a string. */
const char *pm_json_text(const json_t *object, const char *path);
const char *pm_json_text_or(const json_t *object, const char *path, const char *otherwise);

bool pm_json_text_is(const json_t *object, const char *path, const char *text);
bool pm_json_is_true(const json_t *object, const char *path);

/* Takes over `value`, and makes the objects on the way to it that are missing. */
void pm_json_set(json_t *object, const char *path, json_t *value);

/* New values, which are null for NAN and the infinities. A count is rounded to an integer. */
json_t *pm_json_real(double number);
json_t *pm_json_count(double number);

/* Sorts an array in place. `compare` is given two `json_t *const *`. */
void pm_json_sort(json_t *array, int (*compare)(const void *, const void *));

/* For such a `compare`: by the member `number`, falling, and then by the member `tie`, rising. */
int pm_json_compare_down(const void *a, const void *b, const char *number, const char *tie);

/* A new object with, for each value of the text member `path`, the array of the rows that have it.
 */
json_t *pm_json_group(const json_t *rows, const char *path);

/* Drops the elements past the first `size`. */
void pm_json_truncate(json_t *array, size_t size);

#endif
