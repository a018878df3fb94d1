/* The monitor's entry point, and the wrappers of the calls that start, steer and end a run.
 *
 * A run lasts from MPI_Init to MPI_Finalize. Opening a session waits for no other process, so in a
 * program that has only sessions the run begins with the first communicator of all processes, and
 * ends with the last session. */
#include <errno.h>
#include <string.h>

#include "lib/monitor/count/counting.h"
#include "lib/monitor/count/wrapper.h"
#include "lib/monitor/run/run.h"
#include "lib/monitor/world.h"

static struct {
    atomic_bool prepared, begun;
    atomic_bool init_seen, has_communicator;
    bool has_ended;
} control;

static void prepare(void)
{
    if (!atomic_exchange(&control.prepared, true))
        pm_run_prepare();
}

static void start(void)
{
    if (!atomic_exchange(&control.begun, true))
        pm_run_start();
    else if (control.has_ended)
        pm_rank.preload->unmeasured("only the first run of a process is measured");
}

static void after_init(int status)
{
    if (status == MPI_SUCCESS) {
        pm_use_comm_world();
        start();
    } else if (!control.begun) {
        pm_run_cancel();
    }
}

static void after_finalize(void)
{
    pm_run_report();
    control.has_ended = true;
}

static void after_communicator(MPI_Comm comm)
{
    int rank, size, members;

    control.has_communicator = true;
    if (comm != pm_mpi.comm_null && pm_world_position(&rank, &size) &&
        PM_MPI(Comm_size)(comm, &members) == MPI_SUCCESS && members == size)
        start();
}

/* Returns whether the run ends with this session. */
static bool before_session_end(pm_session session)
{
    bool is_last = !control.init_seen && pm_session_is_last(session);
    bool ends_run = is_last && pm_run_is_started();

    if (ends_run)
        pm_run_stop();
    if (is_last && !control.begun) {
        pm_run_cancel();
        control.prepared = false;
        if (control.has_communicator)
            pm_rank.preload->unmeasured("no communicator of its sessions had all its processes");
    }
    pm_session_closed(session);
    return ends_run;
}

/* Runs a step of ours, and hides it from errno. */
#define QUIETLY(step)                                                                              \
    do {                                                                                           \
        int cause = errno;                                                                         \
        step;                                                                                      \
        errno = cause;                                                                             \
    } while (0)

/* The body of a wrapper. `before` and `after` run only if `outermost`, since another tool or a
 * Fortran binding may come here a second time. */
#define AROUND(outermost, before, call, after)                                                     \
    bool ours = (outermost);                                                                       \
    if (ours)                                                                                      \
        QUIETLY(before);                                                                           \
    int status = (call);                                                                           \
    if (ours)                                                                                      \
    QUIETLY(after)

#define NEXT(name, pmpi) ((__typeof__(&(name)))pm_next[PM_##name][pmpi])

/* The timed wrapper of a call, which is to count it at the site of our caller. */
PM_INLINE pm_function timed(int call, int pmpi, const void *caller)
{
    if (!popmeter_preload_note.caller)
        popmeter_preload_note.caller = caller;
    return pm_timed_wrappers[call][pmpi];
}
#define TIMED(name, self, pmpi)                                                                    \
    ((__typeof__(&(self)))timed(PM_##name, pmpi, __builtin_return_address(0)))

/* Defines the wrappers of the MPI_ names for 0, and of the PMPI_ names for 1. */
#define CONTROL_WRAPPERS(pmpi)                                                                     \
    static int init_##pmpi(int *argc, char ***argv)                                                \
    {                                                                                              \
        AROUND(!atomic_exchange(&control.init_seen, true), prepare(),                              \
               NEXT(MPI_Init, pmpi)(argc, argv), after_init(status));                              \
        return status;                                                                             \
    }                                                                                              \
    static int init_thread_##pmpi(int *argc, char ***argv, int required, int *provided)            \
    {                                                                                              \
        AROUND(!atomic_exchange(&control.init_seen, true), prepare(),                              \
               NEXT(MPI_Init_thread, pmpi)(argc, argv, required, provided), after_init(status));   \
        return status;                                                                             \
    }                                                                                              \
    static int finalize_##pmpi(void)                                                               \
    {                                                                                              \
        AROUND(pm_run_is_started(), pm_run_stop(), NEXT(MPI_Finalize, pmpi)(), after_finalize());  \
        return status;                                                                             \
    }                                                                                              \
    static int session_init_##pmpi(MPI_Info info, MPI_Errhandler handler, pm_session *session)     \
    {                                                                                              \
        QUIETLY(prepare());                                                                        \
        int status = TIMED(MPI_Session_init, session_init_##pmpi, pmpi)(info, handler, session);   \
        if (status == MPI_SUCCESS)                                                                 \
            QUIETLY(pm_session_opened(*session));                                                  \
        return status;                                                                             \
    }                                                                                              \
    static int from_group_##pmpi(MPI_Group group, const char *tag, MPI_Info info,                  \
                                 MPI_Errhandler handler, MPI_Comm *comm)                           \
    {                                                                                              \
        int status = TIMED(MPI_Comm_create_from_group, from_group_##pmpi, pmpi)(group, tag, info,  \
                                                                                handler, comm);    \
        if (status == MPI_SUCCESS && !control.init_seen && !pm_run_is_started())                   \
            QUIETLY(after_communicator(*comm));                                                    \
        return status;                                                                             \
    }                                                                                              \
    static int session_finalize_##pmpi(pm_session *session)                                        \
    {                                                                                              \
        bool ends_run = false;                                                                     \
        if (session)                                                                               \
            QUIETLY(ends_run = before_session_end(*session));                                      \
        int status = TIMED(MPI_Session_finalize, session_finalize_##pmpi, pmpi)(session);          \
        if (ends_run)                                                                              \
            QUIETLY(after_finalize());                                                             \
        return status;                                                                             \
    }                                                                                              \
    static int type_free_##pmpi(MPI_Datatype *type)                                                \
    {                                                                                              \
        pm_type_freed(type);                                                                       \
        return NEXT(MPI_Type_free, pmpi)(type);                                                    \
    }                                                                                              \
    /* The arguments after the level are for other tools. */                                       \
    static int pcontrol_##pmpi(int level, void *a, void *b, void *c, void *d, void *e)             \
    {                                                                                              \
        pm_check_unfinished_call();                                                                \
        if (level == 0 || level == 1)                                                              \
            pm_counting_pause(level == 0);                                                         \
        return NEXT(MPI_Pcontrol, pmpi)(level, a, b, c, d, e);                                     \
    }

CONTROL_WRAPPERS(0)
CONTROL_WRAPPERS(1)

PM_EXPORT pm_attach popmeter_monitor_attach;

bool popmeter_monitor_attach(const struct pm_preload *preload, uint64_t build,
                             pm_function wrappers[PM_CALLS][2])
{
    pm_rank.preload = preload;
    if (build != PM_BUILD || !pm_find_mpi())
        return false;
    memcpy(pm_next, preload->next, sizeof pm_next);
    if (!preload->passive)
        memcpy(wrappers, pm_timed_wrappers, sizeof pm_timed_wrappers);

#define OFFER(call, name)                                                                          \
    wrappers[call][0] = (pm_function)name##_0, wrappers[call][1] = (pm_function)name##_1
    OFFER(PM_MPI_Init, init);
    OFFER(PM_MPI_Init_thread, init_thread);
    OFFER(PM_MPI_Finalize, finalize);
    OFFER(PM_MPI_Session_init, session_init);
    OFFER(PM_MPI_Comm_create_from_group, from_group);
    OFFER(PM_MPI_Session_finalize, session_finalize);
    if (preload->passive)
        return true;
    OFFER(PM_MPI_Type_free, type_free);
    OFFER(PM_MPI_Pcontrol, pcontrol);
    return true;
}
