/* What all parts of the monitor share: this rank's state, its clock and its warnings.
 *
 * The parts are count/ (MPI calls), regions/ (the region API) and run/ (the start and end of a
 * run). Each may use those before it. */
#ifndef PM_RANK_H
#define PM_RANK_H

#include "lib/model/clock.h"
#include "lib/preload/preload.h"

PM_EXTERN struct pm_rank {
    atomic_bool stopped; /* before MPI_Init, while paused, after MPI_Finalize, and in a child */
    _Atomic uintptr_t slow_path; /* stopped, or the clock is not the cycle counter */
    bool measuring;              /* from MPI_Init to MPI_Finalize, paused or not */
    bool time_every_poll;        /* a layer needs that */
    bool concurrent;             /* MPI_THREAD_MULTIPLE */
    bool is_first;               /* of the job, as far as is known */
    enum pm_clock_kind clock;
    struct pm_page *page;
    const struct pm_preload *preload;
    double timeout_s; /* for other nodes: POPMETER_DEADLINE */
    struct pm_instant {
        uint64_t ticks;
        int64_t ns;
    } calibration_start;
} pm_rank;

static inline uint64_t pm_now(void)
{
    return pm_clock_read(pm_rank.clock);
}

static inline uint64_t pm_ticks(double ns)
{
    return (uint64_t)(ns / pm_rank.page->ns_per_tick);
}

/* When a wait for other nodes that begins now must end, in nanoseconds of CLOCK_MONOTONIC. */
static inline int64_t pm_deadline(void)
{
    return pm_clock_ns(CLOCK_MONOTONIC) + (int64_t)(pm_rank.timeout_s * 1e9);
}

/* Sets pm_rank.clock, and starts to measure its rate. */
void pm_clock_choose(void);

/* Stores that rate in the page. The later this is called, the more exact the rate is. */
void pm_clock_calibrate(void);

/* Prints a line on the job's stderr; a rank does so at most once. */
void pm_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The same for a problem that all ranks have: only the first one prints it. */
#define pm_warn_for_job(...) (pm_rank.is_first ? pm_warn(__VA_ARGS__) : (void)0)

#endif
