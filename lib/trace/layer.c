/* What the monitor calls: starts and stops the trace, and compares the clocks of nodes. */
#include <sched.h>

#include "lib/trace/call.h"
#include "lib/trace/comms.h"

static const int64_t ROUNDS_DEADLINE_NS = INT64_C(10000000000);

struct pm_tracer pm_tracer = {.freed = 1, .lock = PTHREAD_MUTEX_INITIALIZER};
pm_function pm_trace_next[PM_CALLS][2];

static bool find_mpi(const struct pm_layer_host *host)
{
    int missing = 0;

#define FIND(name) missing += !(pm_tracer.mpi.name = host->mpi_symbol("PMPI_" #name));
    PM_TRACER_CALLS(FIND)
#undef FIND
#ifdef OPEN_MPI
    pm_tracer.world = host->mpi_symbol("ompi_mpi_comm_world");
    pm_tracer.comm_null = host->mpi_symbol("ompi_mpi_comm_null");
#else
    pm_tracer.world = MPI_COMM_WORLD;
    pm_tracer.comm_null = MPI_COMM_NULL;
#endif
    return missing == 0;
}

static int start(const struct pm_layer_host *host)
{
    pm_tracer.host = host;
    pm_tracer.page = host->page;
    pm_tracer.clock = host->page->run.clock;
    if (!find_mpi(host)) {
        host->warn("no trace: this MPI library lacks functions of MPI 3.0");
        return -1;
    }
    pm_tracer.concurrent = host->concurrent;
    if (pm_streams_start(pm_trace_thread_exit) < 0)
        return -1;
    pm_tracer.first_thread = __builtin_thread_pointer();
    pm_tracer.first_stream = pm_own_stream;
    pm_own_stream->caches_requests = !pm_tracer.concurrent;
    pm_own_stream->freed = pm_tracer.freed;
    atomic_store(&pm_tracer.recording, true);
    if (host->has_comm_world)
        pm_known_comm(pm_own_stream, pm_tracer.world);

    for (int call = 0; call < PM_CALLS; call++) {
        for (int pmpi = 0; pmpi < 2; pmpi++) {
            if (!host->next[call][pmpi] || !pm_trace_wrappers[call][pmpi])
                continue;
            pm_trace_next[call][pmpi] = host->next[call][pmpi];
            host->next[call][pmpi] = pm_trace_wrappers[call][pmpi];
        }
    }
    return 0;
}

static void stop(void)
{
    pm_streams_stop(pm_trace_end);
}

static bool pass_barrier(int64_t deadline)
{
    MPI_Request request;
    int done = 0;

    if (pm_tracer.mpi.Ibarrier(pm_tracer.world, &request) != MPI_SUCCESS)
        return false;
    while (pm_tracer.mpi.Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done &&
           pm_clock_ns(CLOCK_MONOTONIC) < deadline)
        sched_yield();
    return done;
}

static void merge_nothing(void *into, const void *from)
{
    (void)into;
    (void)from;
}

/* No rank leaves a barrier before another has entered it. In a quick series of them, that bounds
 * the difference of any two clocks to about the time of one barrier. */
static void finish(pm_reduce *reduce)
{
    int64_t deadline = pm_clock_ns(CLOCK_MONOTONIC) + ROUNDS_DEADLINE_NS;
    uint64_t rounds[PM_TRACE_ROUNDS][2];
    char nothing = 0;

    for (int i = 0; i < PM_TRACE_ROUNDS; i++) {
        rounds[i][0] = pm_clock_read(pm_tracer.clock);
        if (!pass_barrier(deadline))
            return;
        rounds[i][1] = pm_clock_read(pm_tracer.clock);
    }
    pm_streams_note_rounds(rounds);
    /* Rank 0 reads the headers next. */
    reduce(&nothing, sizeof nothing, merge_nothing);
}

static void forked(void)
{
    atomic_store(&pm_tracer.recording, false);
}

__attribute__((visibility("default"))) const struct pm_layer popmeter_layer = {
    .start = start,
    .region = pm_trace_region,
    .stop = stop,
    .finish = finish,
    .forked = forked,
    .times_every_poll = true,
};
