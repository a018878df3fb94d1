/* Random changes to reports. */
#ifndef FUZZ_MUTATE_H
#define FUZZ_MUTATE_H

#include <jansson.h>
#include <stdint.h>

/* Changes a valid report in some places, and keeps it valid. Parts of `donors`, an array of
 * reports, may be copied into it. */
void mutate_tree(uint64_t *chance, json_t *report, const json_t *donors);

/* One such change, which may make the report invalid. */
void mutate_once(uint64_t *chance, json_t *report);

/* Damages the text of a report in place, and returns its new size, which is never larger. */
size_t mutate_bytes(uint64_t *chance, char *text, size_t size);

#endif
