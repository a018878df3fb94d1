/* What the kernel tells of a thread's use of its core and of files. All of these leave errno alone.
 */
#ifndef PM_USAGE_H
#define PM_USAGE_H

#include <stddef.h>

#include "lib/model/activity.h"

struct pm_cpu_usage {
    int64_t wall_ns, cpu_ns;
    int64_t sleeps; /* voluntary context switches; -1 if unknown */
};

/* Of the calling thread. */
struct pm_cpu_usage pm_read_cpu_usage(void);

/* Sets the CPU times and the switches of the calling thread and of its process. False if the kernel
 * does not tell them. */
bool pm_read_usage(struct pm_usage *usage);

/* Names a thread of this process to the kernel. */
struct pm_task {
    int tid, cpu_clock;
};

struct pm_task pm_own_task(void);

/* The thread's CPU time; 0 if it has ended. */
int64_t pm_task_cpu_ns(struct pm_task task);

/* Whether the thread waits for something other than a core. False if that is unknown. */
bool pm_task_is_asleep(struct pm_task task);

/* A file under /proc/self that is kept open. The program may close it and open another in its
 * place, which is then neither closed nor moved on in. */
struct pm_proc_file {
    int fd; /* -1 if it is not open */
    uint64_t device, inode;
};

/* Opens the thread's file of that name, or with a `tid` of 0 the process's. */
void pm_proc_open(struct pm_proc_file *file, int tid, const char *name);

/* The text is empty if the file cannot be read. */
void pm_proc_read(const struct pm_proc_file *file, char *text, size_t size);
void pm_proc_close(struct pm_proc_file *file);

/* What these functions have added to the process's counts of I/O. */
struct pm_io_counts pm_proc_own_io(void);

#endif
