/* The state of the trace layer in this rank, and its way into the MPI library. */
#ifndef PM_TRACER_H
#define PM_TRACER_H

#include <mpi.h>
#include <pthread.h>

#include "lib/model/calls.h"
#include "lib/model/clock.h"
#include "lib/monitor/layer.h"
#include "lib/trace/format.h"

/* clang-format off */
#define PM_TRACER_CALLS(X) \
    X(Cart_shift) X(Cartdim_get) X(Comm_group) X(Comm_rank) X(Comm_remote_group) \
    X(Comm_test_inter) X(Dist_graph_neighbors) X(Dist_graph_neighbors_count) X(Error_class) \
    X(Graph_neighbors) X(Graph_neighbors_count) X(Group_free) X(Group_size) \
    X(Group_translate_ranks) X(Ibarrier) X(Test) X(Test_cancelled) X(Topo_test) \
    X(Type_size_x)
/* clang-format on */

PM_EXTERN struct pm_tracer {
    atomic_bool recording;
    bool concurrent; /* MPI_THREAD_MULTIPLE */
    enum pm_clock_kind clock;
    _Atomic uint64_t freed; /* rises when a handle is freed, so that caches can tell */
    void *first_thread;     /* the initializing one, and its stream */
    struct pm_stream *first_stream;
    const struct pm_layer_host *host;
    const struct pm_page *page;
    pthread_mutex_t lock; /* for the tables of handles, if `concurrent` */
    MPI_Comm world, comm_null;
    struct {
#define PM_MEMBER(name) __typeof__(PMPI_##name) *(name);
        PM_TRACER_CALLS(PM_MEMBER)
#undef PM_MEMBER
    } mpi;
} pm_tracer;

/* The generated wrappers, and where they go on to. */
PM_EXTERN const pm_function pm_trace_wrappers[PM_CALLS][2];
PM_EXTERN pm_function pm_trace_next[PM_CALLS][2];

static inline void pm_tracer_lock(void)
{
    if (pm_tracer.concurrent)
        pthread_mutex_lock(&pm_tracer.lock);
}

static inline void pm_tracer_unlock(void)
{
    if (pm_tracer.concurrent)
        pthread_mutex_unlock(&pm_tracer.lock);
}

#endif
