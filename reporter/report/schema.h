/* The report's JSON Schema as constant tables, which compile_schema.py makes at build time. */
#ifndef PM_SCHEMA_H
#define PM_SCHEMA_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "reporter/base/error.h"

struct pm_schema_member {
    const char *key;
    const struct pm_schema *schema;
    bool required;
};

/* Each list ends with a zero entry. */
struct pm_schema {
    unsigned types; /* a bit for each json_type */
    double minimum, maximum;

    size_t min_length, max_length;  /* in characters */
    const char *pattern, *alphabet; /* the pattern, and the characters that it allows */
    const char *const *choices;

    size_t min_items, max_items;
    const struct pm_schema *const *first_items, *items;

    const struct pm_schema_member *members;
};

extern const struct pm_schema *const pm_report_schema, *const pm_node_record_schema;

/* Checks required keys, types, ranges and lengths. The message starts with the key at fault. */
int pm_schema_check(const struct pm_schema *schema, const json_t *value, struct pm_error *error);

#endif
