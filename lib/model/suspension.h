/* The time for which Slurm has suspended a job, which is no part of its run time.
 *
 * The plugin keeps a log of it for each step on each node. Clocks run on while a rank is stopped,
 * so that time is cut out of the page afterwards: by the rank at its next checkpoint, and until
 * then by each reader, in a copy of its own.
 */
#ifndef PM_SUSPENSION_H
#define PM_SUSPENSION_H

#include "lib/model/page.h"

/* Jobs outlive an upgrade, so the plugin and the monitor may be of different builds. */
#define PM_SUSPENSIONS_MAGIC UINT64_C(0x0170737573706f70)

enum { PM_CLOCK_KINDS = PM_CLOCK_MONOTONIC + 1, PM_SUSPENSION_EDGES = 4096 };

/* The begin or the end of a suspension, by enum pm_clock_kind. */
struct pm_suspension_edge {
    uint64_t tick[PM_CLOCK_KINDS];
    uint64_t total[PM_CLOCK_KINDS]; /* of all suspensions until then */
};

/* It has one writer, which stores an edge before the count. Readers never wait. */
struct pm_suspensions {
    uint64_t magic;
    _Atomic uint64_t count; /* of all edges so far; odd while the step is suspended */
    /* Aligned so that a begin and its end share a block: a full disk leaves no suspension open. */
    _Alignas(2 *
             sizeof(struct pm_suspension_edge)) struct pm_suspension_edge ring[PM_SUSPENSION_EDGES];
};

/* Edge number `count`, which lies at `ticks` and follows `last`. */
struct pm_suspension_edge pm_suspension_next_edge(const struct pm_suspension_edge *last,
                                                  uint64_t count,
                                                  const uint64_t ticks[PM_CLOCK_KINDS]);

/* The suspended ticks until `tick`. For a tick that the ring has forgotten, those until its oldest
 * edge. */
uint64_t pm_suspended_until(const struct pm_suspensions *log, enum pm_clock_kind clock,
                            uint64_t tick);

uint64_t pm_suspended_between(const struct pm_suspensions *log, enum pm_clock_kind clock,
                              uint64_t from, uint64_t to);

/* The same for a span in which a rank has not looked at the log. One of less than 50 ms has none:
 * the log's edges are not that exact, and the rank has evidently run. */
uint64_t pm_suspended_in_span(const struct pm_suspensions *log, const struct pm_page *page,
                              uint64_t from, uint64_t to);

/* The suspended ticks that the elapsed time still holds at tick `now`, and those that the call
 * which a lane's thread is in still holds. */
uint64_t pm_uncut_elapsed(const struct pm_suspensions *log, const struct pm_page *page,
                          uint64_t now);
uint64_t pm_uncut_call(const struct pm_suspensions *log, const struct pm_page *page,
                       const struct pm_lane *lane, uint64_t now);

/* Take them out. The first is for any thread, and returns the ticks that it took. The second is for
 * the lane's own thread, or a copy of the page. */
uint64_t pm_cut_elapsed(const struct pm_suspensions *log, struct pm_page *page, uint64_t now);
void pm_cut_call(const struct pm_suspensions *log, const struct pm_page *page, struct pm_lane *lane,
                 uint64_t now);

/* Sets the elapsed and useful time of a page's `totals` as if both had been taken out. */
void pm_cut_totals(const struct pm_suspensions *log, const struct pm_page *page, uint64_t now,
                   int64_t totals[PM_TOTALS]);

#endif
