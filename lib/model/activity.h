/* What a rank's lead does outside MPI: compute, sleep, move files or wait for a core.
 *
 * The kernel only keeps running totals. So each reading of them is compared with the last, and the
 * difference is shared out between the time in MPI and the time outside. docs/internals.md has the
 * method. Counts from the kernel are in nanoseconds, and all other times are ticks. */
#ifndef PM_ACTIVITY_H
#define PM_ACTIVITY_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum pm_activity_total {
    PM_ACTIVITY_BLOCKED,     /* asleep, while no other thread of the rank computes for it */
    PM_ACTIVITY_RUNNABLE,    /* ready to run, but without a core */
    PM_ACTIVITY_KERNEL,      /* on a core, in the kernel */
    PM_ACTIVITY_FILE_WAIT,   /* the part of BLOCKED that file I/O accounts for */
    PM_ACTIVITY_FILE_KERNEL, /* likewise of KERNEL */
    PM_ACTIVITY_FILE_BYTES,
    PM_ACTIVITY_FILE_CALLS,
    PM_ACTIVITY_TOTALS
};

/* What the kernel tells. */
enum pm_activity_source { PM_SOURCE_CPU = 1, PM_SOURCE_QUEUE = 2, PM_SOURCE_IO = 4 };

enum pm_io_count { PM_IO_READ_BYTES, PM_IO_WRITTEN_BYTES, PM_IO_READS, PM_IO_WRITES, PM_IO_COUNTS };

/* Of the whole process. */
struct pm_io_counts {
    uint64_t calls[PM_IO_COUNTS]; /* by read, write and their kin */
    uint64_t fetched, sent;       /* bytes from and to storage */
};

/* How far the rank has got. */
struct pm_progress {
    uint64_t elapsed, useful, omp_waited;
};

struct pm_usage {
    struct pm_progress at;
    uint64_t cpu_ns, kernel_ns, queued_ns, sleeps; /* of the lead */
    uint64_t process_ns, children_ns;              /* CPU time; children count once they end */
    uint64_t others_preempted;                     /* involuntary switches of the other threads */
    struct pm_io_counts io;
};

struct pm_activity {
    _Atomic uint64_t totals[PM_ACTIVITY_TOTALS];
    _Atomic uint32_t sources; /* of enum pm_activity_source */
    _Atomic int32_t lead_tid;
    _Atomic uint64_t version; /* odd while the rest changes */
    struct pm_usage last;
    struct pm_io_counts own_io; /* the monitor's reading of /proc, which `last` leaves out */

    /* Of the whole run. */
    uint64_t lead_cpu, others_cpu, others_preempted, runnable_in_mpi;
    uint64_t stretch, longest_stretch; /* of useful time between two MPI calls */
    uint64_t io[PM_IO_COUNTS];

    /* Kernel time shows late. This much of what is to come may belong to MPI, and to file I/O. */
    uint64_t mpi_credit, file_credit;
};

/* What is known about the time since the last reading, beside the kernel's counts. */
struct pm_activity_hints {
    double ns_per_tick;
    struct pm_progress on_core_until; /* the lead had not left its core up to here */
    bool mpi_sleeps;                  /* its last MPI call is of a kind that does */
    bool has_team;                    /* its other threads are OpenMP's */
};

/* Adds the time from the last reading to `usage`, which becomes the last. Returns the ticks of it
 * for which the lead was off its core. */
uint64_t pm_activity_add(struct pm_activity *activity, const struct pm_usage *usage,
                         const struct pm_activity_hints *hints);

/* The time outside MPI that is no useful work. */
static inline uint64_t pm_activity_stalled(const struct pm_activity *activity)
{
    return activity->totals[PM_ACTIVITY_BLOCKED] + activity->totals[PM_ACTIVITY_RUNNABLE] +
           activity->totals[PM_ACTIVITY_FILE_KERNEL];
}

/* How many of the rank's threads wanted a core, on average and rounded up. At least 1. */
int pm_activity_threads(const struct pm_activity *activity);

#endif
