/* What each thread that calls MPI keeps for itself. */
#ifndef PM_THREAD_H
#define PM_THREAD_H

#include "lib/monitor/excess.h"
#include "lib/monitor/monitor.h"

#pragma GCC visibility push(hidden)

#define PM_GOLDEN UINT64_C(0x9e3779b97f4a7c15) /* 2^64 over the golden ratio */
#define PM_LOAD(atomic) atomic_load_explicit(&(atomic), memory_order_relaxed)
/* For the only thread that writes it. The compiler can fold a plain load into its use. */
typedef uint64_t __attribute__((may_alias)) pm_word;
#define PM_OWN(atomic) (*(const pm_word *)&(atomic))
#define PM_STORE(atomic, value) atomic_store_explicit(&(atomic), value, memory_order_release)

enum { PM_HANDLE_BITS = 6, PM_HANDLES = 1 << PM_HANDLE_BITS };

static inline unsigned pm_handle_hash(uintptr_t handle)
{
    return (uint32_t)handle * (uint32_t)(PM_GOLDEN >> 32) >> (32 - PM_HANDLE_BITS);
}

/* In these two, the thread that frees a handle clears `handle`. */
struct pm_known_type {
    _Atomic uintptr_t handle;
    int64_t size;
};

struct pm_known_comm {
    _Atomic uintptr_t handle;
    int rank, size;
    int peers;     /* ranks that it can send to: `size`, or that of the remote group */
    int neighbors; /* -1 until needed */
    bool inter;
    bool has_group; /* of the peers; held until their entries in the lane are in world ranks */
    MPI_Group group;
};

/* See poll.c. */
struct pm_polling {
    uint64_t ended;       /* when the last timed poll failed; 0 if something else came since */
    uint32_t skip;        /* polls of the current batch that are still to go untimed */
    uint32_t batch;       /* its size; 0 if there is none */
    int64_t trust;        /* that the program does nothing but poll */
    uint64_t period, gap; /* of a timed poll, smoothed; the period includes the gap */
    uint64_t gap_share;   /* their ratio, in fixed point */
    uint64_t work;        /* a long gap that has been timed */
    uint32_t excuses;     /* how many more batches that are late by about as much need no check */
    struct pm_evidence evidence;
};

struct pm_thread {
    uintptr_t frame; /* on the stack of the call in progress; 0 outside MPI */
    struct pm_lane *lane;
    const struct pm_site *sites;
    uint64_t next_mark; /* the tick of the next point of the timeline */
    struct pm_polling polling;
    uintptr_t binding; /* where the last call from Fortran returned to */
    bool initializing; /* it called MPI_Init */
    bool taken;
    struct pm_thread *next;
    struct pm_known_type types[PM_HANDLES];
    struct pm_known_comm comms[PM_HANDLES];
};

extern struct pm_thread pm_first_thread; /* the initializing one */

/* Makes the calling thread the initializing one. */
void pm_threads_start(void);

/* Gives the calling thread its state, reusing that of a thread that has ended. NULL without
 * memory. */
struct pm_thread *pm_thread_adopt(void);

/* The calling thread, if the rank is measured or paused and the thread is not inside MPI. */
struct pm_thread *pm_idle_thread(void);

/* The first of all threads' states. The list only grows, so it can be walked at any time. */
struct pm_thread *pm_threads(void);

/* Adds the lanes that had no room in the page to its last one. No thread may be calling MPI. */
void pm_threads_fold(void);

#pragma GCC visibility pop

#endif
