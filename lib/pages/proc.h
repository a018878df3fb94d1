/* Reads the text that the kernel keeps on a thread under /proc. */
#ifndef PM_PROC_H
#define PM_PROC_H

#include "lib/model/activity.h"

/* A thread's "schedstat". Its CPU time is that of the last scheduler tick or switch. */
struct pm_schedstat {
    uint64_t cpu_ns, queued_ns, turns;
};

/* Both return false unless the text is such a file, from a kernel that keeps its counts. */
bool pm_parse_schedstat(const char *text, struct pm_schedstat *out);

/* A process's "io", less the counts in `own`. */
bool pm_parse_io(const char *text, const struct pm_io_counts *own, struct pm_io_counts *out);

/* The number after `label`, such as "\nsyscr:". False if there is none. */
bool pm_parse_labelled(const char *text, const char *label, uint64_t *value);

#endif
