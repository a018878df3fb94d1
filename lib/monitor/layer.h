/* A layer is an optional library beside the monitor, loaded only when a run asks for it, so that
 * it costs nothing otherwise. It exports one pm_layer named popmeter_layer. */
#ifndef PM_LAYER_H
#define PM_LAYER_H

#include <stddef.h>

#include "lib/model/page.h"
#include "lib/preload/preload.h"

/* Merges `from` into `into`. It must be commutative and associative, and all zeros is neutral. */
typedef void pm_merge(void *into, const void *from);

/* Collective over all ranks. Leaves the merged data on world rank 0. Returns 0 on success. */
typedef int pm_reduce(void *data, size_t size, pm_merge *merge);

struct pm_layer_host {
    struct pm_page *page;
    int run_dir; /* this run's node-local folder, open during start() and finish(); the
                  * reporter sees the files that a layer makes there, then removes them */
    /* Where the monitor's wrapper of each call goes on to: [call][0] from MPI_X and [call][1] from
     * PMPI_X, NULL if this MPI lacks it. start() may put its own functions in between. They are
     * also passed through by the calls that MPI makes from inside another. */
    pm_function (*next)[2];
    /* A function or variable of the MPI library itself, past all tools. NULL if there is none. */
    void *(*mpi_symbol)(const char *name);
    /* Stores an MPI_Group of all ranks, to be freed, and returns MPI's code. */
    int (*world_group)(void *group);
    bool has_comm_world; /* not in a program that has only sessions */
    bool concurrent;     /* MPI_THREAD_MULTIPLE */
    /* The calling thread's lane, whose `entered` and `key` describe the call that it is in. NULL
     * before its first call. */
    const struct pm_lane *(*lane)(void);
    /* The slot, in page->sites and a lane's counters, of the site that a lane's `key` names. */
    unsigned (*slot)(uint64_t key);
    void (*warn)(const char *format, ...) __attribute__((format(printf, 1, 2)));
};

/* Any member but start may be NULL. */
struct pm_layer {
    /* On the initializing thread, as MPI_Init returns. Must not communicate. Nonzero: the layer has
     * warned and is not called again. `host` stays valid. */
    int (*start)(const struct pm_layer_host *host);
    /* A region of page->regions opens or closes. */
    void (*region)(int index, bool begin);
    /* As the rank enters MPI_Finalize, before any report is made: stop, and complete the files. */
    void (*stop)(void);
    /* Only in a run over several nodes, and only if every rank has come with this layer. Each
     * node's files are complete by now. */
    void (*finish)(pm_reduce *reduce);
    /* In the child of a fork: let go of everything. */
    void (*forked)(void);
    /* It needs a thread's stopwatch to run during every poll. */
    bool times_every_poll;
};

#endif
