/* The counter page: all that one rank has measured, in a file that other processes may map.
 *
 * Only the rank writes its page, and it may die between any two stores. So no figure depends on
 * two stores having both happened: a running total is one word (see pm_watch), and what does not
 * fit a word is kept twice, with a version that names the finished copy. Readers never wait.
 * Times are ticks of the rank's clock. Pages live only as long as their run, so the layout is no
 * stored format: change PM_PAGE_MAGIC with it.
 */
#ifndef PM_PAGE_H
#define PM_PAGE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define PM_PAGE_MAGIC UINT64_C(0x0265676170706f70)

enum {
    PM_CALLS_MAX = 512,                 /* MPI functions */
    PM_SITES = 1024,                    /* call sites of a rank; a power of two */
    PM_SLOTS = PM_SITES + PM_CALLS_MAX, /* slot PM_SITES + call counts calls that found no site */
    PM_LANES = 8,         /* the initializing thread, six others, and the sum of all the rest */
    PM_MODULES = 48,      /* executables and libraries that call MPI */
    PM_REGIONS = 1024,    /* besides "Global" */
    PM_REGION_NAME = 128, /* bytes, with the final zero */
    PM_MARKS = 256,       /* points of the timeline */
    PM_SYNCS = 1024,      /* sampled intervals between global collectives */
    PM_REPEATS = 128,     /* remembered calls; a power of two */
    PM_PEERS = 128,       /* partners that a lane keeps apart */
    PM_SIZE_BINS = 64,    /* bin b > 0 holds sizes from 2^(b-1) to 2^b - 1; bin 0, empty messages */
    PM_CPU_WORDS = 16,    /* a mask of 1,024 CPUs */
    PM_HOST = 68,
    PM_PATH = 256,
};

/* A stopwatch in one word. Stopped, it holds twice its total. Running, it holds twice the tick at
 * which it would have read zero, plus one. */
typedef _Atomic uint64_t pm_watch;

static inline uint64_t pm_watch_value(uint64_t word, uint64_t now)
{
    if (!(word & 1))
        return word >> 1;
    return now > word >> 1 ? now - (word >> 1) : 0;
}

/* The running totals of a rank. A region is the difference of two readings of them. */
enum pm_total {
    PM_TOTAL_ELAPSED,
    PM_TOTAL_USEFUL,
    PM_TOTAL_OMP_OFFERED, /* over parallel regions: useful time there x (team size - 1) */
    PM_TOTAL_OMP_WAITED,  /* over the threads of each team: time that they waited */
    PM_TOTALS
};

enum pm_region_flag { PM_REGION_OPEN = 1, PM_REGION_MISUSED = 2 };

struct pm_region_state {
    int64_t totals[PM_TOTALS]; /* while open: less the rank's totals at the begin */
    uint64_t instances;
    uint32_t depth, flags;
};

struct pm_region {
    char name[PM_REGION_NAME];
    _Atomic uint64_t version; /* states[version & 1] is the finished one */
    struct pm_region_state states[2];
};

struct pm_site {
    _Atomic uint64_t key; /* return address << 9 | call; 0 while the slot is free */
    uint32_t offset;      /* of the return address from its module's load address */
    uint32_t module;      /* index + 1; 0 if unknown */
};

struct pm_counter {
    uint64_t count, ticks, longest, bytes;
    uint64_t key; /* of its site, once this lane has used it */
};

enum pm_traffic { PM_POINT_TO_POINT, PM_COLLECTIVE, PM_ONE_SIDED, PM_FILE_IO, PM_TRAFFIC_KINDS };

static inline unsigned pm_size_bin(int64_t bytes)
{
    return 63 - __builtin_clzll((uint64_t)bytes * 2 + 1);
}

/* A call of the initializing thread, and how often it has been made again with the same arguments.
 * The lane has the time of those calls, but not yet their count or payload. */
struct pm_repeat {
    _Alignas(64) uint64_t key;
    _Atomic uintptr_t comm, type; /* comm is 0 once one of them has been freed */
    int32_t count, rank;
    uint64_t calls;
    struct pm_counter *counter; /* in the rank's own memory */
    int64_t unit;               /* bytes of an element; negative if there is no message */
    uint64_t peer;
};

/* Of each call; negative if there is no message. */
static inline int64_t pm_repeat_bytes(const struct pm_repeat *repeat)
{
    int64_t unit = repeat->unit;
    return unit < 0 ? unit : (int64_t)((uint64_t)unit * (uint64_t)repeat->count);
}

struct pm_peer {
    uint64_t key; /* communicator serial << 32 | rank + 1; serial 0 stands for world ranks */
    uint64_t bytes, messages;
    uint64_t weight; /* decides who keeps a contested entry */
};

/* What one thread counts. */
struct pm_lane {
    _Alignas(64) pm_watch mpi;              /* runs inside MPI */
    _Atomic uint64_t entered;               /* the tick at which the last timed call began */
    _Atomic uint64_t polling_since, polled; /* first and last tick of a run of failed polls */
    _Atomic uint64_t key;   /* of the last call, as in pm_site; it is counted once it has ended */
    uint64_t polling_ticks; /* gaps between polls that were counted as MPI */
    uint64_t untimed_polls; /* counted, with their time taken from a sample */
    uint64_t sent_bytes;    /* point-to-point, also what `peers` has lost */
    uint64_t sizes[PM_TRAFFIC_KINDS][PM_SIZE_BINS];
    struct pm_peer peers[PM_PEERS];
    struct pm_counter counters[PM_SLOTS];
};

/* useful[i] is the rank's useful time when its elapsed time reached (i + 1) << shift. */
struct pm_marks {
    uint32_t shift;
    _Atomic uint32_t count;
    uint64_t useful[PM_MARKS];
};

/* The k-th synchronizing collective over all ranks, and the interval that it ends. */
struct pm_sync {
    uint64_t k : 55, call : 9;
    uint64_t useful, duration;
};

enum pm_resource {
    PM_PEAK_MEMORY, /* bytes */
    PM_USER_TIME,   /* microseconds, as is the next */
    PM_SYSTEM_TIME,
    PM_MINOR_FAULTS,
    PM_MAJOR_FAULTS,
    PM_VOLUNTARY_SWITCHES,
    PM_INVOLUNTARY_SWITCHES,
    PM_CYCLES,
    PM_INSTRUCTIONS,
    PM_CACHE_MISSES,
    PM_RESOURCES
};

/* What did not fit or could not be told. */
enum pm_drop {
    PM_DROP_REGIONS,       /* calls that named a region past PM_REGIONS */
    PM_DROP_REGION_NAMES,  /* calls with a name that is too long or is not UTF-8 */
    PM_DROP_MESSAGE_SIZES, /* messages whose size is unknown */
    PM_DROP_CALL_TIMES,    /* calls that an exception or a longjmp left */
    PM_DROPS
};

enum pm_phase { PM_STARTING, PM_RUNNING, PM_FINISHED };
enum pm_clock_kind { PM_CLOCK_COUNTER, PM_CLOCK_MONOTONIC };

/* What is the same on all ranks of a run, or is taken from the lowest one. */
struct pm_run_info {
    uint64_t launch;     /* names the launch, alike on all nodes */
    uint64_t supervisor; /* names the `popmeter run` above it; 0 if there is none */
    int64_t started_ns;  /* since the epoch */
    int32_t world_size;
    int32_t launcher_tasks; /* processes that the launcher says it started; 0 if unknown */
    int32_t launcher_rank;
    int32_t local_tasks;    /* those of them on this node; 0 if unknown */
    int32_t counters_errno; /* why there are no hardware counters */
    uint32_t clock, software_counters, spawned;
    char executable[PM_PATH], mpi[128], launcher[8];
    char cluster[64], job[24], step[24], restart[12], job_name[128], account[64], partition[64];
    char output[4096], handover[1024], trace[1024]; /* absolute paths; empty if not wanted */
};

struct pm_page {
    _Atomic uint64_t magic; /* stored last */
    _Atomic uint32_t phase;
    _Atomic uint32_t released; /* the rank needs the run's folder no more */
    _Atomic uint32_t failed;   /* it will never get past PM_STARTING */
    uint32_t reduced;          /* its figures have gone to rank 0 */
    int32_t rank, pid;
    char host[PM_HOST];
    struct pm_run_info run;

    _Atomic double ns_per_tick; /* refined at the end, while other threads may poll */
    double call_cost_ns, untimed_cost_ns, setup_ns; /* the monitor's own */
    pm_watch elapsed;       /* runs from MPI_Init to MPI_Finalize, except while paused */
    _Atomic uint64_t ended; /* the tick of a death before MPI_Finalize; whoever sees it stamps it */

    _Atomic uint64_t omp_offered, omp_waited; /* see pm_total */
    _Atomic uint32_t omp_threads;             /* the largest team; 0 without OpenMP */

    int64_t resources[PM_RESOURCES]; /* -1 if not measured */
    uint64_t cpus[PM_CPU_WORDS];     /* where any of its working threads may run */
    uint64_t allowed[PM_CPU_WORDS];  /* where the job may run on this node; empty if unknown */
    _Atomic uint64_t dropped[PM_DROPS];

    _Atomic uint32_t marks_version; /* marks[version & 1] is in use */
    struct pm_marks marks[2];

    uint64_t syncs_seen;
    uint64_t sync_useful; /* the rank's useful time at the last of them */
    uint64_t sync_ticks[PM_CALLS_MAX];
    uint32_t syncs_kept, sync_level; /* one interval in 2^level is kept */
    struct pm_sync syncs[PM_SYNCS];

    _Atomic uint32_t module_count, region_count, lanes_used;
    char modules[PM_MODULES][PM_PATH];
    struct pm_site sites[PM_SITES];
    struct pm_region regions[PM_REGIONS];
    struct pm_repeat repeats[PM_REPEATS];
    struct pm_lane lanes[PM_LANES];
};

/* The rank's totals at tick `now`, or at its end if that came first. Any thread or process. */
void pm_page_totals(const struct pm_page *page, uint64_t now, int64_t totals[PM_TOTALS]);

/* Its elapsed time alone, in seconds. */
double pm_page_elapsed(const struct pm_page *page, uint64_t now);

/* One region's state, with an open instance counted up to the rank's `totals`. */
void pm_page_region(const struct pm_region *region, const int64_t totals[PM_TOTALS],
                    struct pm_region_state *state);

/* Where the initializing thread stands. */
struct pm_position {
    int call;       /* -1 outside MPI */
    int slot;       /* where it will be counted */
    bool polling;   /* it spins on `call` rather than sitting in it */
    uint64_t ticks; /* for how long */
};

struct pm_position pm_page_position(const struct pm_page *page, uint64_t now);

enum pm_traffic pm_repeat_traffic(const struct pm_repeat *repeat);

/* The function whose calls a slot counts. */
int pm_page_slot_call(const struct pm_page *page, int slot);

#endif
