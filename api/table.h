/* What a monitor offers to libpopmeter.so. The two may come from different releases, so members
 * are only ever added at the end. Calls return an enum popmeter_code, and any thread may make them.
 */
#ifndef PM_API_TABLE_H
#define PM_API_TABLE_H

#include <stdbool.h>

#include "api/popmeter.h"

/* Regions go by their index in the page, or by one of these. */
enum {
    PM_API_GLOBAL = POPMETER_REGIONS_MAX,
    PM_API_NO_REGION, /* for a rank that must take part in a collect despite a bad argument */
};

struct pm_api {
    size_t size;
    /* Called first, and only in a process that uses the API. */
    void (*attach)(void);
    int (*status)(void);
    /* The index for a valid name, or a negative code. */
    int (*add)(const char *name);
    /* Notes `count` names that were refused with `code`, for the report. */
    void (*refused)(int code, uint64_t count);
    /* On PM_API_GLOBAL these three change what collect and a rank's poll see, not the report. */
    int (*begin)(int region);
    int (*end)(int region);
    int (*reset)(int region);
    /* These fill as much of `metrics` as its size says, and only on success. */
    int (*collect)(int region, intptr_t comm, int flags, popmeter_metrics_t *metrics);
    int (*poll)(int region, bool node, popmeter_metrics_t *metrics);
};

#endif
