/* The monitor's entry point, and the wrappers of the calls that steer it. */
#include <errno.h>
#include <string.h>

#include "lib/monitor/rank.h"
#include "lib/monitor/wrapper.h"

pm_function pm_next[PM_CALLS][2];

#define NEXT(name, twin) ((__typeof__(&(name)))pm_next[PM_##name][twin])

/* Runs the monitor's own work without a trace in errno. */
#define QUIETLY(work)                                                                              \
    do {                                                                                           \
        int cause = errno;                                                                         \
        work;                                                                                      \
        errno = cause;                                                                             \
    } while (0)

/* True for the outermost call only: another tool or a Fortran binding may come here again. */
static bool before_init(void)
{
    static atomic_flag seen = ATOMIC_FLAG_INIT;
    bool first = !atomic_flag_test_and_set(&seen);

    if (first)
        QUIETLY(pm_rank_prepare());
    return first;
}

static int after_init(bool first, int status)
{
    if (first)
        QUIETLY(pm_rank_start(status == MPI_SUCCESS));
    return status;
}

#define CONTROL_WRAPPERS(twin)                                                                     \
    static int init_##twin(int *argc, char ***argv)                                                \
    {                                                                                              \
        bool first = before_init();                                                                \
        return after_init(first, NEXT(MPI_Init, twin)(argc, argv));                                \
    }                                                                                              \
    static int init_thread_##twin(int *argc, char ***argv, int required, int *provided)            \
    {                                                                                              \
        bool first = before_init();                                                                \
        return after_init(first, NEXT(MPI_Init_thread, twin)(argc, argv, required, provided));     \
    }                                                                                              \
    static int finalize_##twin(void)                                                               \
    {                                                                                              \
        QUIETLY(pm_rank_finish());                                                                 \
        return NEXT(MPI_Finalize, twin)();                                                         \
    }                                                                                              \
    static int type_free_##twin(MPI_Datatype *type)                                                \
    {                                                                                              \
        pm_type_freed(type);                                                                       \
        return NEXT(MPI_Type_free, twin)(type);                                                    \
    }                                                                                              \
    /* The words after the level are for other tools. */                                           \
    static int pcontrol_##twin(int level, void *a, void *b, void *c, void *d, void *e)             \
    {                                                                                              \
        if (level == 0 || level == 1)                                                              \
            pm_rank_pause(level == 0);                                                             \
        return NEXT(MPI_Pcontrol, twin)(level, a, b, c, d, e);                                     \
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
    memcpy(wrappers, pm_timed_wrappers, sizeof pm_timed_wrappers);

#define OFFER(call, name)                                                                          \
    wrappers[call][0] = (pm_function)name##_0, wrappers[call][1] = (pm_function)name##_1
    OFFER(PM_MPI_Init, init);
    OFFER(PM_MPI_Init_thread, init_thread);
    OFFER(PM_MPI_Finalize, finalize);
    OFFER(PM_MPI_Type_free, type_free);
    OFFER(PM_MPI_Pcontrol, pcontrol);
    return true;
}
