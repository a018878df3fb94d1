/* Which jobs or runs a request is about, and in what order. */
#ifndef PM_FILTER_H
#define PM_FILTER_H

#include <stdbool.h>
#include <stdint.h>

enum pm_field {
    PM_FIELD_USER,
    PM_FIELD_ACCOUNT,
    PM_FIELD_PARTITION,
    PM_FIELD_APPLICATION,
    PM_FIELD_CLUSTER,
    PM_FIELDS
};

enum pm_sort {
    PM_SORT_STARTED,
    PM_SORT_EFFICIENCY,
    PM_SORT_CORE_HOURS,
    PM_SORT_LOST,
    PM_SORT_ELAPSED,
    PM_SORT_RANKS
};

/* NULL, -1 and NAN match everything. Every read of the store takes a filter and obeys its user,
 * which is how access control reaches the data. */
struct pm_filter {
    const char *names[PM_FIELDS];
    const char *job; /* an id, or ARRAY_TASK */
    const char *run_id;
    int64_t restart, key;
    int status;       /* an enum pm_status */
    int64_t from, to; /* Unix seconds of the start, both included */
    double min_efficiency, max_efficiency;
    enum pm_sort sort;
    bool ascending;
    int64_t limit, offset;
};

#endif
