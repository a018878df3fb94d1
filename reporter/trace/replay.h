/* Replays all streams together, and matches their messages and collectives. Each rank also gets an
 * ideal clock, on which MPI takes no time except to wait for another rank. Memory holds only what
 * is in flight. */
#ifndef PM_TRACE_REPLAY_H
#define PM_TRACE_REPLAY_H

#include "reporter/trace/event.h"

/* Time that one call site spent waiting for sends that another had not begun. */
struct pm_late_sender {
    uint32_t site, sender_site;
    uint64_t count;
    int64_t ns, longest;
    int64_t longest_at;    /* when that began */
    int rank, sender_rank; /* in it */
};

struct pm_findings {
    uint64_t calls, messages;
    uint64_t events;          /* to draw: calls (a run of polls is one), regions and messages */
    uint64_t records;         /* every pm_event */
    uint64_t unmatched;       /* receives and collectives without their other side */
    uint64_t unknown;         /* calls that cannot be followed */
    uint64_t moved;           /* receives that were put later, to come after their send */
    bool threads_communicate; /* threads besides the initializing ones communicate */
    int64_t ideal;            /* the run time on an instant network, in ns */
    int64_t duration;         /* the time of the last event */
    struct pm_map late;       /* pm_late_sender by both sites; the caller clears it */
};

struct pm_listener {
    void (*on_event)(void *context, const struct pm_event *event); /* may be NULL */
    void *context;
    struct pm_map *precedences; /* if set, the clocks are not yet trusted; see clocks.h */
};

struct pm_findings pm_replay(const struct pm_archive *archive, struct pm_listener listener);

#endif
