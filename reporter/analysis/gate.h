/* The regression gate of `popmeter compare`. */
#ifndef PM_GATE_H
#define PM_GATE_H

#include <jansson.h>
#include <stdbool.h>

#include "reporter/base/error.h"

enum { PM_GATE_LIMITS_MAX = 32 };

struct pm_gate {
    int count;
    struct pm_limit {
        const char *metric; /* its key */
        double value;
        bool drop; /* `value` is the largest drop from the first run, not a minimum */
    } limits[PM_GATE_LIMITS_MAX];
    bool every_region; /* else "Global" comes first, and short regions are passed over */
};

/* Adds the limits of an option's argument: [METRIC=]VALUE, where VALUE may end in %. */
int pm_gate_add(struct pm_gate *gate, const char *argument, bool drop, struct pm_error *error);

/* Sets the comparison's "gate", and tells whether it passed. */
bool pm_gate_apply(const struct pm_gate *gate, json_t *comparison);

#endif
