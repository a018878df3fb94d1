/* The counter page: all that one rank has measured, in a file that other processes may map.
 *
 * A "lane" is the part in which one thread counts its calls.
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

#include "lib/model/activity.h"
#include "lib/model/supervisor.h"

#define PM_PAGE_MAGIC UINT64_C(0x0765676170706f70)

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
    PM_PEERS = 128,       /* partners that a lane keeps apart */
    PM_SIZE_BINS = 64,    /* bin b > 0 holds sizes from 2^(b-1) to 2^b - 1; bin 0, empty messages */
    PM_CPU_WORDS = 16,    /* a mask of 1,024 CPUs */
    PM_HOST = 68,
    PM_PATH = 256,
};

static inline uint64_t pm_least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* a - b, or 0 if that is negative. */
static inline uint64_t pm_excess(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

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
    PM_TOTAL_ACTIVITY,    /* the first of enum pm_activity_total */
    PM_TOTALS = PM_TOTAL_ACTIVITY + PM_ACTIVITY_TOTALS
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

struct pm_peer {
    uint64_t key; /* communicator serial << 32 | rank + 1; serial 0 stands for world ranks */
    uint64_t bytes, messages;
    uint64_t discount; /* from the sum of those two, when the entry is contested */
};

/* What one thread counts. */
struct pm_lane {
    _Alignas(64) pm_watch mpi;              /* runs inside MPI */
    _Atomic uint64_t entered;               /* the tick at which the last timed call began */
    _Atomic uint64_t polling_since, polled; /* first and last tick of a run of failed polls */
    _Atomic uint64_t key; /* of the last call, as in pm_site; it is counted once it has ended */
    struct pm_gaps {
        uint64_t work, idle; /* between failed polls; `idle` is counted as MPI time */
        uint64_t unclear;    /* the part of `idle` that may have been work */
    } gaps;
    uint64_t untimed_polls;     /* counted, with their time taken from a sample */
    uint64_t unlisted_bytes;    /* sent to partners that `peers` has lost */
    _Atomic uint64_t cut_until; /* suspensions before this tick are out of its current call */
    uint64_t sizes[PM_TRAFFIC_KINDS][PM_SIZE_BINS];
    struct pm_peer peers[PM_PEERS];
    struct pm_counter counters[PM_SLOTS];
};

/* useful[i] is the rank's useful time when its elapsed time reached (i + 1) << shift, and
 * stalled[i] its pm_activity_stalled. */
struct pm_marks {
    uint32_t shift;
    _Atomic uint32_t count;
    uint64_t useful[PM_MARKS], stalled[PM_MARKS];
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
    PM_INIT_FINALIZE_TIME,             /* microseconds of CPU time in those two calls */
    PM_PAGE_RESOURCES,                 /* a summary takes the rest from the page's activity */
    PM_READ_BYTES = PM_PAGE_RESOURCES, /* four in the order of enum pm_io_count */
    PM_WRITTEN_BYTES,
    PM_READS,
    PM_WRITES,
    PM_OTHERS_PREEMPTED,
    PM_RUNNABLE_IN_MPI, /* microseconds, as are the next */
    PM_OTHERS_CPU_TIME,
    PM_LONGEST_STRETCH,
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
/* What has become of a rank's figures in the MPI reduction. */
enum pm_reduction { PM_REDUCTION_NONE, PM_REDUCTION_SENT, PM_REDUCTION_RECEIVED };
/* What a node's leader has done after MPI_Finalize. */
enum pm_node_ending { PM_NODE_UNDECIDED, PM_NODE_REPORTED, PM_NODE_LEFT_TO_LAST };
enum pm_clock_kind { PM_CLOCK_COUNTER, PM_CLOCK_MONOTONIC };

/* What is the same on all ranks of a run, or is taken from the lowest one. */
struct pm_run_info {
    uint64_t launch; /* names the launch, alike on all nodes */
    /* 0 if the launcher has named the launch. Else `launch` is that of other runs too, and this
     * tells them apart on one node. */
    uint64_t starter;
    int64_t started_ns; /* since the epoch */
    int32_t world_size;
    int32_t launcher_tasks; /* processes that the launcher says it started; 0 if unknown */
    int32_t launcher_rank;
    int32_t local_tasks;    /* those of them on this node; 0 if unknown */
    int32_t counters_errno; /* why there are no hardware counters */
    uint32_t clock, software_counters, spawned;
    char executable[PM_PATH], mpi[128], launcher[8];
    char cluster[64], job[24], step[24], restart[12], job_name[128], account[64], partition[64];
    /* Absolute paths; empty if not wanted. */
    char output[4096], handover[1024], job_dir[1024], trace[1024];
    char supervisor[PM_SUPERVISOR_SIZE]; /* empty if there is none */
    char box[16], min_seconds[16];       /* POPMETER_BOX and POPMETER_MIN_SECONDS */
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): a rank has one, ordered by subject */
struct pm_page {
    _Atomic uint64_t magic; /* stored last */
    _Atomic uint32_t phase;
    _Atomic uint32_t released; /* the rank writes nothing more to the run's folder */
    _Atomic uint32_t failed;   /* it will never get past PM_STARTING */
    uint32_t passive;          /* it is switched off, and only joins the MPI reduction */
    uint32_t reduction;        /* an enum pm_reduction */
    _Atomic uint32_t ending;   /* an enum pm_node_ending, on the leader's page */
    _Atomic int32_t leader;    /* the pid of the rank that reports for this one */
    int32_t rank, pid;
    char host[PM_HOST];
    struct pm_run_info run;

    _Atomic double ns_per_tick; /* refined at the end, while other threads may poll */
    double call_cost_ns, untimed_cost_ns, setup_ns; /* the monitor's own */
    pm_watch elapsed;       /* runs from MPI_Init to MPI_Finalize, except while paused */
    _Atomic uint64_t lead;  /* see pm_lead_word */
    _Atomic uint64_t ended; /* the tick of a death before MPI_Finalize; set by whoever notices */

    /* See suspension.h. */
    const struct pm_suspensions
        *suspensions;           /* in the rank's own memory; NULL if there is no log */
    _Atomic uint64_t cut_until; /* those before this tick are out of `elapsed` */

    _Atomic uint64_t omp_offered, omp_waited; /* see pm_total */
    _Atomic uint32_t omp_threads;             /* the largest team; 0 without OpenMP */

    uint32_t other_leads; /* a bit for each lane but the first whose thread has led */
    struct pm_activity activity;

    int64_t resources[PM_PAGE_RESOURCES]; /* -1 if not measured */
    uint64_t cpus[PM_CPU_WORDS];          /* where any of its working threads may run */
    uint64_t allowed[PM_CPU_WORDS];       /* where the job may run on this node; empty if unknown */
    _Atomic uint64_t dropped[PM_DROPS];

    _Atomic uint32_t marks_version; /* marks[version & 1] is in use */
    struct pm_marks marks[2];

    uint64_t syncs_seen;
    uint64_t sync_useful; /* the rank's useful time at the last of them */
    uint64_t sync_ticks[PM_CALLS_MAX];
    _Atomic uint32_t syncs_overlap;  /* two threads have been in one each at once */
    uint32_t syncs_kept, sync_level; /* one interval in 2^level is kept */
    struct pm_sync syncs[PM_SYNCS];

    _Atomic uint32_t module_count, region_count, lanes_used;
    char modules[PM_MODULES][PM_PATH];
    struct pm_module_span {
        uint64_t load_address, start, end;
    } module_spans[PM_MODULES];
    struct pm_site sites[PM_SITES];
    struct pm_region regions[PM_REGIONS];
    struct pm_lane lanes[PM_LANES];
};

/* The rank's time in MPI is that of its lead, the thread that does its work, plus `credit` ticks
 * for the threads that have led before. */
static inline uint64_t pm_lead_word(unsigned lane, int64_t credit)
{
    return (uint64_t)credit * PM_LANES + lane;
}

static inline int64_t pm_lead_credit(uint64_t word)
{
    return (int64_t)(word - word % PM_LANES) / PM_LANES;
}

/* The lead's lane. */
static inline unsigned pm_page_lead(const struct pm_page *page)
{
    return atomic_load_explicit(&page->lead, memory_order_relaxed) % PM_LANES;
}

/* The rank's ticks in MPI at tick `now`, with that word for its lead. */
static inline uint64_t pm_page_mpi_under(const struct pm_page *page, uint64_t lead, uint64_t now)
{
    uint64_t ticks = pm_watch_value(page->lanes[lead % PM_LANES].mpi, now) + pm_lead_credit(lead);

    return (int64_t)ticks > 0 ? ticks : 0;
}

static inline uint64_t pm_page_mpi(const struct pm_page *page, uint64_t now)
{
    return pm_page_mpi_under(page, page->lead, now);
}

/* Whether the lane's thread is in a series of failed polls with no work between them. */
bool pm_lane_is_polling(const struct pm_page *page, const struct pm_lane *lane, uint64_t now);

/* The rank's totals at tick `now`, or at its end if that came first. Any thread or process. */
void pm_page_totals(const struct pm_page *page, uint64_t now, int64_t totals[PM_TOTALS]);

/* Sets the totals that come from `activity`. */
static inline void pm_activity_totals(const struct pm_activity *activity, int64_t totals[PM_TOTALS])
{
#pragma GCC unroll 8
    for (int i = 0; i < PM_ACTIVITY_TOTALS; i++)
        totals[PM_TOTAL_ACTIVITY + i] =
            (int64_t)atomic_load_explicit(&activity->totals[i], memory_order_relaxed);
}

/* Its elapsed time alone, in seconds. */
double pm_page_elapsed(const struct pm_page *page, uint64_t now);

/* One region's state, with an open instance counted up to the rank's `totals`. */
void pm_page_region(const struct pm_region *region, const int64_t totals[PM_TOTALS],
                    struct pm_region_state *state);

/* Where the lead stands. */
struct pm_position {
    int call;        /* -1 outside MPI */
    int slot;        /* where it will be counted */
    uint64_t caller; /* its return address */
    bool polling;    /* it spins on `call` rather than sitting in it */
    uint64_t ticks;  /* for how long */
};

struct pm_position pm_page_position(const struct pm_page *page, uint64_t now);

/* The function whose calls a slot counts. */
int pm_page_slot_call(const struct pm_page *page, int slot);

#endif
