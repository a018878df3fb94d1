/* The account of a run's losses. Each rule takes what it explains out of it, so no time is blamed
 * on two causes. All amounts are shares of the time of the cores in use. */
#ifndef PM_LOSSES_H
#define PM_LOSSES_H

#include <jansson.h>

#include "lib/model/metrics.h"

/* A cause that costs less than this share of the core-hours is not worth the user's time. */
#define PM_ADVICE_SHARE_MIN 0.1

/* The first three are stalls: time outside MPI that is no useful work. */
enum pm_loss {
    PM_LOSS_CORE,
    PM_LOSS_SLEEP,
    PM_LOSS_FILE_IO,
    PM_STALLS,
    PM_LOSS_IMBALANCE = PM_STALLS,
    PM_LOSS_COMMUNICATION,
    PM_LOSS_SERIAL_CODE,
    PM_LOSS_THREAD_WAIT,
    PM_LOSSES
};

struct pm_losses {
    const json_t *report, *global;
    double elapsed, ranks;
    double left[PM_LOSSES];
    double waiting;        /* the most of the communication loss that is waiting for other ranks */
    unsigned stalls_taken; /* a bit for each */
};

/* What one cause costs, by the loss that it shows as. */
struct pm_claim {
    double of[PM_LOSSES];
};

struct pm_losses pm_losses_of(const json_t *report);

/* The row of the tree in which a loss shows. */
enum pm_metric pm_loss_metric(enum pm_loss loss);

/* The difference between two times of a region, given by their paths, as a share of the run. 0 if
 * it is negative, or if either was not measured. */
double pm_losses_gap(const struct pm_losses *losses, const json_t *region, const char *more,
                     const char *less);

/* The waiting for other ranks that a run without an exact split must have had: the MPI time that is
 * left after moving all its data over a very slow network. 0 if that is not most of it. */
double pm_losses_inferred_wait(const struct pm_losses *losses);

/* How long all ranks of an unfinished run have stood in their last calls, as a share of the run. */
double pm_losses_standstill(const struct pm_losses *losses);

/* The seconds of one stall in a region or a row of ranks; 0 if not measured. */
double pm_stall_seconds(const json_t *holder, enum pm_loss stall);

/* The row of "per_rank" or "slowest" with the most of a stall, or NULL. */
const json_t *pm_stall_worst(const json_t *report, enum pm_loss stall);

/* A stall itself, and the waiting of other ranks and threads that it causes. */
struct pm_claim pm_losses_stall(const struct pm_losses *losses, enum pm_loss stall);

/* Cuts a claim down to what is left, and returns its sum. */
double pm_losses_limit(const struct pm_losses *losses, struct pm_claim *claim);

void pm_losses_take(struct pm_losses *losses, const struct pm_claim *claim);

#endif
