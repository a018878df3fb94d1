/* The summary of any set of whole nodes, in a fixed size whatever their number.
 *
 * All zeros is the empty summary. Merging is commutative and associative, so that nodes can be
 * combined in any tree; only what is dropped from a full table, and the timeline of nodes that
 * were summarized with different `longest`, depend on the order. Times are seconds, and sums are
 * over ranks. */
#ifndef PM_SUMMARY_H
#define PM_SUMMARY_H

#include <stddef.h>

#include "lib/model/metrics.h"
#include "lib/model/page.h"

enum {
    PM_RANK_ROWS = 1024, /* past this many ranks, a row is a group of them and there are no links */
    PM_NODE_ROWS = 256,
    PM_OUTLIERS = 8,
    PM_LINKS = 8, /* of a rank */
    PM_BINS = 64,
    PM_QUANTILE_BINS = 4000,
    PM_CPU_LIST = 44,
};

/* Of one figure over the ranks that have it. */
struct pm_spread {
    double sum, min, max;
    int32_t ranks, max_rank;
};

/* One region over some ranks. */
struct pm_region_sum {
    struct pm_spread useful;
    double elapsed_max;
    double node_max; /* the largest mean useful time of a node */
#define PM_MEAN_TIME(name, ...) double name;
#include "lib/model/metrics.def"
    struct pm_outside outside;
    uint64_t instances;
    uint32_t threads; /* the largest team; 0 without OpenMP */
    uint32_t flags;   /* of enum pm_region_flag */
};

struct pm_named_region {
    char name[PM_REGION_NAME];
    uint32_t order; /* the earliest place that it has on any rank */
    uint32_t hash;
    struct pm_region_sum sum;
};

struct pm_call_sum {
    uint64_t count, bytes;
    double time, longest;
};

struct pm_site_sum {
    uint64_t module; /* the hash of its path; 0 if unknown */
    uint32_t offset, call;
    uint64_t ranks;
    struct pm_call_sum sum;
    uint64_t standing; /* unfinished ranks that stand in a call from here */
};

struct pm_outlier {
    int32_t rank;
    char host[PM_HOST];
    double useful, mpi;
    struct pm_outside outside;
};

struct pm_node_row {
    int32_t first_rank, ranks, nodes;
    char host[PM_HOST], cpus[PM_CPU_LIST], allowed[PM_CPU_LIST];
    double useful, mpi;
    struct pm_outside outside;
};

enum pm_rank_state { PM_RANK_FINISHED, PM_RANK_RUNNING, PM_RANK_ENDED, PM_RANK_STATES };

/* What follows `outside` holds for a row of one rank only. */
struct pm_rank_row {
    struct pm_spread useful;
    double mpi, io;
    struct pm_outside outside;
    float call_time;
    int32_t node; /* its first rank */
    int16_t call; /* -1 outside MPI */
    uint16_t threads;
    uint8_t state;
    char cpus[PM_CPU_LIST - 1];
};

struct pm_link {
    uint32_t to;       /* rank + 1; 0 if unused */
    uint32_t messages; /* stops at its largest value */
    uint64_t bytes;
};

/* One sampled interval and the collective that ends it. */
struct pm_sync_sum {
    float useful_max, duration_sum, duration_min;
    uint32_t call;
};

struct pm_summary_totals {
    struct pm_run_info run; /* of the lowest rank, but with the earliest start */
    int32_t lowest_rank, nodes, finished, running;
    char lowest_host[PM_HOST];
    double longest; /* T, which the timeline is scaled to */
    struct pm_region_sum global;
    double io, overhead;
    double polling, polling_unclear, polling_work; /* see pm_gaps */
    double other_threads;                          /* in MPI at most, while the lead was not */
    double unclassified; /* outside MPI, after the last reading of a rank that did not finish */
    uint64_t untimed_polls, sent_bytes, siteless_calls, dropped[PM_DROPS];
    uint64_t sizes[PM_TRAFFIC_KINDS][PM_SIZE_BINS];
    struct pm_spread resources[PM_RESOURCES];
    struct pm_call_sum calls[PM_CALLS_MAX];
    double bin_sum[PM_BINS], bin_max[PM_BINS]; /* useful time */
    double bin_stalled[PM_BINS];               /* the part of bin_sum that was no useful work */
    uint32_t quantile_bins[PM_QUANTILE_BINS];  /* ranks by useful time; see pm_quantile_span */
    int32_t outliers;
    struct pm_outlier slowest[PM_OUTLIERS], fastest[PM_OUTLIERS];
    uint32_t node_rows, node_shift; /* a row has the nodes with one first_rank >> node_shift */
    struct pm_node_row node_row[PM_NODE_ROWS];
};

struct pm_summary_syncs {
    uint32_t ranks, kept;
    uint32_t mismatch; /* the ranks did not see the same sequence */
    uint64_t seen;
    double sampled_useful_max; /* the largest sum of one rank over the sample */
    double tail_max;           /* useful time after the last one */
    double time[PM_CALLS_MAX]; /* inside all of them, sampled or not */
    struct pm_sync_sum sync[PM_SYNCS];
};

struct pm_summary_sites {
    uint32_t sites, modules;
    uint64_t dropped_calls;
    char module[PM_MODULES][PM_PATH];
    struct pm_site_sum site[PM_SITES];
};

struct pm_summary_regions {
    uint32_t count, dropped;
    struct pm_named_region region[PM_REGIONS];
};

struct pm_summary {
    struct pm_summary_totals totals;
    struct pm_summary_syncs syncs;
    struct pm_summary_regions regions;
    struct pm_rank_row rows[PM_RANK_ROWS];
    struct pm_link links[PM_RANK_ROWS][PM_LINKS];
    struct pm_summary_sites sites;
};

/* False for a page that a summary leaves out: not started yet, or damaged beyond use. */
bool pm_page_is_measured(const struct pm_page *page);

/* One rank's part of a region, from that region's totals. */
struct pm_region_sum pm_region_sum_of(const struct pm_page *page, const int64_t totals[PM_TOTALS]);

/* `name` is cut to fit. */
struct pm_named_region pm_named_region_of(const char *name, uint32_t order,
                                          const struct pm_region_sum *sum);

/* What the region's metrics follow from, but for the ideal time. */
struct pm_metric_inputs pm_region_inputs(const struct pm_region_sum *sum);

/* Adds all the pages of one node, sorted by rank, as they stand at tick `now`. `longest` is the
 * longest elapsed time of any rank that is added to this summary, and the same in each call. The
 * pages may be damaged. */
void pm_summary_add_node(struct pm_summary *summary, const struct pm_page *const *pages, int count,
                         uint64_t now, double longest);

/* The same, with an activity for each page in the place of its own. */
void pm_summary_add_live_node(struct pm_summary *summary, const struct pm_page *const *pages,
                              const struct pm_activity *activities, int count, uint64_t now,
                              double longest);

/* The threads that work for a rank: its OpenMP team, or else as many as its CPU time shows. */
int pm_rank_threads(const struct pm_page *page, const struct pm_activity *activity);

/* The members of a summary merge one by one, which keeps each message and MPI's copies small. */
enum { PM_SUMMARY_PARTS = 6 };
extern const struct pm_summary_part {
    size_t offset, size;
    void (*merge)(void *into, const void *from);
} pm_summary_parts[PM_SUMMARY_PARTS];

/* Either may be empty. The shorter of two timelines is resampled to the bins of the longer. */
void pm_summary_merge(struct pm_summary *into, const struct pm_summary *from);

/* For a summary from outside the process. True if it holds a rank, and is safe to render and to
 * merge with any valid summary of the same world size. It says nothing of the figures' truth. */
bool pm_summary_is_valid(const struct pm_summary *summary);

/* False if the two differ in world size or hold the same rank; past PM_RANK_ROWS ranks, that shows
 * only once a row is overfull. `from` is valid, and `into` is valid or empty. */
bool pm_summary_can_merge(const struct pm_summary *into, const struct pm_summary *from);

/* The seconds that the quantile bins cover: a power of two above `longest`, so that the bins of
 * a shorter run merge into those of a longer one without error. */
double pm_quantile_span(double longest);

/* The quantile bin of a rank with that much useful time. */
int pm_quantile_bin(double useful, double longest);

/* The row of a rank, and the first rank of a row. */
int pm_rank_row_of(int rank, int world_size);
int pm_rank_row_start(int row, int world_size);

/* The run time on an instant network, or NAN if the run gives too little evidence. */
double pm_summary_ideal(const struct pm_summary *summary);

#endif
