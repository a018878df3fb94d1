/* Which jobs or runs a request is about, and in what order. */
#ifndef PM_FILTER_H
#define PM_FILTER_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

enum pm_field {
    PM_FIELD_USER,
    PM_FIELD_ACCOUNT,
    PM_FIELD_PARTITION,
    PM_FIELD_APPLICATION,
    PM_FIELD_CLUSTER,
    PM_FIELD_FINDING, /* from here on, letter case is ignored */
    PM_FIELD_NODE,
    PM_FIELD_JOB_NAME,
    PM_FIELD_STATE,
    PM_FIELDS
};

enum pm_sort {
    PM_SORT_STARTED,
    PM_SORT_EFFICIENCY,
    PM_SORT_CORE_HOURS,
    PM_SORT_LOST,
    PM_SORT_ELAPSED,
    PM_SORT_RANKS,
    PM_SORT_GPU_LOST
};

enum { PM_ZONE_CHANGES = 16 };

/* The reader's time zone: its seconds east of UTC, each of which holds from a Unix second on. */
struct pm_zone {
    int count;
    int64_t from[PM_ZONE_CHANGES], offsets[PM_ZONE_CHANGES];
};

/* NULL, -1 and NAN match everything. Every read of the store takes a filter and obeys its user,
 * which is how access control reaches the data. */
struct pm_filter {
    const char *names[PM_FIELDS];
    const char *job; /* an id, or ARRAY_TASK */
    const char *run_id;
    int64_t restart, key;
    int status;       /* an enum pm_status */
    int loss;         /* the enum pm_class in which a job has lost the most */
    int64_t from, to; /* Unix seconds of the start, both included */
    double min_efficiency, max_efficiency;
    enum pm_sort sort;
    bool ascending;
    int64_t limit, offset;
    struct pm_zone zone;
};

static inline struct pm_filter pm_filter_all(void)
{
    return (struct pm_filter){.restart = -1,
                              .key = -1,
                              .status = -1,
                              .loss = -1,
                              .from = -1,
                              .to = -1,
                              .min_efficiency = NAN,
                              .max_efficiency = NAN};
}

#endif
