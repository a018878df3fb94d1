/* Decides how much of a series of failed polls (MPI_Test, MPI_Iprobe, ...) is waiting, and how much
 * is work between them. Each thread has its own state. Times are ticks unless named otherwise.
 *
 * Reading the clock can cost more than a poll, so it is read only around batches of polls. The gap
 * between two batches is measured, and stands for the gaps inside the second.
 *
 *     IDLE --a poll begins--> BATCH --its last poll fails--> GAP --a poll begins--> BATCH ...
 *
 * A poll that finds something, or any other MPI call, leads back to IDLE. */
#ifndef PM_POLLING_H
#define PM_POLLING_H

#include "lib/monitor/count/lane.h"
#include "lib/monitor/count/usage.h"

enum pm_poll_state { PM_POLL_IDLE, PM_POLL_BATCH, PM_POLL_GAP };
enum pm_batch_end { PM_POLL_FAILED, PM_POLL_FOUND, PM_OTHER_CALL };

/* The same for all threads. polling.c explains the limits. */
struct pm_poll_config {
    uint64_t spin, work, interpreter, outlier, interrupt, usage_period;
    uint64_t own_share; /* of a gap, which the wrappers take */
    double ns_per_tick;
    double slowness; /* the factor by which the first three limits have grown; at least 1 */
    bool time_every_poll;
    struct pm_cpu_usage (*read_usage)(void);
};

/* Starts as all zeros. */
struct pm_polling {
    uint64_t state; /* an enum pm_poll_state */
    uint32_t left;  /* polls of the batch that have not ended; the caller takes one off for each */
    uint32_t batch; /* its size. The caller runs the lane's stopwatch for a batch of one. */
    uint32_t last_batch; /* the size of the one before */
    bool spinning;       /* the last gap held no work */
    bool was_spinning;   /* nor did the one before */
    uint64_t since;      /* when the state began */
    struct pm_gap {
        uint64_t work, idle, unclear; /* `unclear` is part of `idle` */
    } gap;                            /* the last one */
    double mean_gap_ns;
    struct {
        uint64_t polls, ticks, waited;
    } series;             /* so far, or since the last outlier */
    int64_t allowance;    /* for interrupts; negative while breaks take more than they would */
    uint64_t owed;        /* work that the gaps have shown and no batch has had room for yet */
    uint64_t exact_until; /* batches are of one poll until then */
    uint64_t usage_due;   /* when `usage` is to be read again */
    struct pm_cpu_usage usage;
};

/* The clock steps by `step` ticks. `empty_gap` is what a gap with nothing in it measures. */
struct pm_poll_config pm_poll_config(double ns_per_tick, uint64_t step, double empty_gap);

/* A poll begins at `now`, outside a batch. In the state GAP, `gap` is how long the program has had
 * control since the last one, and `interpreted` says that an interpreter makes this one. Returns
 * how much of the time since the last batch was waiting. */
uint64_t pm_polling_begin_batch(struct pm_polling *p, const struct pm_poll_config *config,
                                struct pm_lane *lane, uint64_t now, uint64_t gap, bool interpreted);

/* Ends the batch at `now`, and returns how much of it was waiting. */
uint64_t pm_polling_end_batch(struct pm_polling *p, const struct pm_poll_config *config,
                              struct pm_lane *lane, uint64_t now, enum pm_batch_end end);

/* Goes to IDLE. What has passed since the last batch has ended stays useful time. */
void pm_polling_stop(struct pm_polling *p, struct pm_lane *lane);

#endif
