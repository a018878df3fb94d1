/* The state of this rank, and the monitor's way into the MPI library. */
#ifndef PM_MONITOR_H
#define PM_MONITOR_H

#include <mpi.h>

#include "lib/model/calls.h"
#include "lib/model/clock.h"
#include "lib/model/page.h"
#include "lib/preload/preload.h"

#pragma GCC visibility push(hidden)

#define PM_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define PM_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

extern struct pm_rank {
    atomic_bool stopped; /* true before MPI_Init, while paused, after MPI_Finalize, in a child */
    _Atomic uintptr_t unusual; /* stopped, or on another clock than the counter */
    bool measuring;            /* from MPI_Init to MPI_Finalize, paused or not */
    bool followed;             /* by a layer, which needs each call timed and counted at once */
    bool concurrent;           /* MPI_THREAD_MULTIPLE */
    enum pm_clock_kind clock;
    struct pm_page *page;
    const struct pm_preload *preload;
} pm_rank;

/* Where the wrappers of MPI_X and PMPI_X go on to. */
extern pm_function pm_next[PM_CALLS][2];

static inline uint64_t pm_now(void)
{
    return pm_clock_read(pm_rank.clock);
}

static inline uint64_t pm_ticks(double ns)
{
    return (uint64_t)(ns / pm_rank.page->ns_per_tick);
}

/* The monitor's own calls go to the library itself: no tool sees them, and they are not counted. */
/* clang-format off */
#define PM_OWN_CALLS(X) \
    X(Allreduce) X(Barrier) X(Bcast) X(Iallreduce) X(Ireduce) X(Test) X(Cartdim_get) \
    X(Comm_create) X(Comm_create_keyval) X(Comm_dup) X(Comm_free) X(Comm_free_keyval) \
    X(Comm_idup) \
    X(Comm_get_attr) X(Comm_get_errhandler) X(Comm_get_parent) X(Comm_group) X(Comm_rank) \
    X(Comm_remote_group) X(Comm_remote_size) X(Comm_set_attr) X(Comm_set_errhandler) X(Comm_size) \
    X(Comm_split) X(Comm_split_type) X(Comm_test_inter) X(Dist_graph_neighbors_count) \
    X(Errhandler_free) X(Get_library_version) X(Graph_neighbors_count) X(Group_free) \
    X(Group_translate_ranks) X(Op_create) X(Op_free) X(Query_thread) X(Topo_test) X(Type_commit) \
    X(Type_contiguous) X(Type_free) X(Type_size_x)
/* clang-format on */

extern struct pm_mpi {
#define PM_MEMBER(name) __typeof__(PMPI_##name) *(name);
    PM_OWN_CALLS(PM_MEMBER)
#undef PM_MEMBER
    /* Use these: in Open MPI, MPI_COMM_WORLD and its like are symbols that we do not link. */
    MPI_Comm world, self, comm_null;
    MPI_Datatype byte, real, int64; /* MPI_BYTE, MPI_DOUBLE, MPI_INT64_T */
    MPI_Op max, sum;
    MPI_Errhandler errors_return;
} pm_mpi;

#define PM_MPI(name) pm_mpi.name

/* Fills pm_mpi. False if the library lacks something. */
bool pm_find_mpi(void);

/* A function or variable of the library, or NULL. */
void *pm_mpi_symbol(const char *name);

/* A rank warns at most once. The second is for what every rank would say: only the first does. */
void pm_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));
void pm_warn_for_job(const char *format, ...) __attribute__((format(printf, 1, 2)));

bool pm_is_initializing_thread(void);

/* When a wait for other nodes that begins now must end, in nanoseconds of CLOCK_MONOTONIC. */
int64_t pm_deadline(void);

/* The monitor's own communication between the two counts as MPI time, but as no call. Pass on what
 * the first returns; it may be NULL. */
struct pm_thread *pm_own_time_begin(void);
void pm_own_time_end(struct pm_thread *thread);

/* Tells the layers that one of page->regions opens or closes. Call it only if pm_region_listeners.
 */
extern bool pm_region_listeners;
void pm_layers_region(int index, bool begin);

/* The pages of this run on this node, this rank's among them, mapped for reading until the rank
 * ends. The first call maps them; any thread. A page may still be PM_STARTING. */
int pm_node_pages(const struct pm_page *const **pages);

/* False if a rank of this node is known to run without the monitor. */
bool pm_node_is_complete(void);

#pragma GCC visibility pop

#endif
