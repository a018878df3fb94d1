/* What the ranks exchange for popmeter_collect: one region's figures over some of them. */
#ifndef PM_TALLY_H
#define PM_TALLY_H

#include "api/popmeter.h"
#include "lib/model/summary.h"

#pragma GCC visibility push(hidden)

/* All zeros stands for no rank. */
struct pm_tally {
    struct pm_region_sum sum;
    int32_t nodes, threads; /* in all */
    /* What the ranks asked for: 0 if none did, PM_QUESTIONS_DIFFER if they disagree. */
    uint32_t question;
};

#define PM_QUESTIONS_DIFFER UINT32_MAX

/* The tally of the rank that owns `page` and goes by `rank`; empty if it has not entered. */
struct pm_tally pm_tally_of(const struct pm_page *page, const struct pm_region_state *state,
                            int rank);

/* Commutative, so that every rank of a reduction gets the same bits. */
void pm_tally_merge(struct pm_tally *into, const struct pm_tally *from);

/* Declares that the tally holds the ranks of exactly one node. */
void pm_tally_close_node(struct pm_tally *tally);

/* Fills as much of `metrics` as its size says. It raises no floating-point exception that a program
 * would trap. */
void pm_tally_metrics(const struct pm_tally *tally, double own_useful, popmeter_metrics_t *metrics);

#pragma GCC visibility pop

#endif
