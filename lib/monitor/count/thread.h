/* The state of each thread that calls MPI. */
#ifndef PM_THREAD_H
#define PM_THREAD_H

#include "lib/monitor/count/polling.h"
#include "lib/monitor/library.h"
#include "lib/stack/nesting.h"

enum { PM_TYPES = 512, PM_COMMS = 64 };

/* Set in a thread's `frame` during a poll for which the stopwatch does not run. */
#define PM_UNTIMED ((uintptr_t)1)

/* Entries of the caches in handles.c. Any thread that frees the handle clears `handle`. */
struct pm_known_type {
    _Atomic uintptr_t handle;
    int64_t size;
};

struct pm_known_comm {
    _Atomic uintptr_t handle;
    uint64_t first_peer; /* the key of a pm_peer for its rank 0; 0 until needed */
    int rank, size;
    int peers;     /* ranks that it can send to: `size`, or that of the remote group */
    int neighbors; /* -1 until needed */
    bool inter;
    MPI_Group group; /* of the peers; held while their entries in the lane are not world ranks */
};

struct pm_thread {
    uintptr_t frame; /* the stack address of the call in progress; 0 outside MPI */
    struct pm_lane *lane;
    /* `due`, or 0 to keep calls off the inlined path: while counting is stopped, and if the clock
     * is not the cycle counter. */
    _Atomic uint64_t quick_until;
    struct pm_polling polling;
    uint64_t due;        /* the tick of its next checkpoint */
    uint64_t review_due; /* that of the next one that also reviews the lead */
    unsigned number;     /* of its lane in the page; PM_LANES for a private one */
    bool in_use;         /* by a live thread */
    bool has_joined;     /* that thread is a candidate for the lead */
    struct pm_thread *next;
    struct pm_known_comm comms[PM_COMMS];
    struct pm_known_type types[PM_TYPES];
    struct pm_nesting nesting;
};

PM_EXTERN struct pm_thread pm_first_thread; /* the initializing one */

/* Makes the calling thread the initializing one. */
void pm_threads_start(void);

/* The calling thread's state. A new thread gets that of one that has ended, or a new one. NULL
 * without memory. */
struct pm_thread *pm_thread_self(void);

/* The same, but NULL unless the rank is measured or paused and the thread is outside MPI. */
struct pm_thread *pm_thread_outside_mpi(void);

/* The head of the list of all states. It only grows, so it can be walked at any time. */
struct pm_thread *pm_threads(void);

#endif
