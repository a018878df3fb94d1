#include "lib/monitor/timing.h"

#include "lib/monitor/poll.h"

static const uintptr_t OWN_FRAME = UINTPTR_MAX;

/* An error handler left the last call by an exception or a longjmp. When, nobody knows, so the time
 * since then stays useful. */
static void recover(struct pm_thread *t)
{
    t->frame = 0;
    t->polling = (struct pm_polling){0};
    PM_STORE(t->lane->mpi, t->mpi * 2);
    pm_rank.page->dropped[PM_DROP_CALL_TIMES]++;
}

/* A call from inside another is deeper on the stack, and the outer frame is still there. */
__attribute__((no_sanitize_address)) static bool is_nested(const struct pm_thread *t,
                                                           uintptr_t frame)
{
    if (frame >= t->frame)
        return false;
#if defined(__x86_64__)
    return t->frame == OWN_FRAME || ((const void *const *)t->frame)[-1] == t->returns_to;
#else
    return true;
#endif
}

struct pm_thread *pm_admit_poll(uintptr_t frame)
{
    struct pm_thread *t = popmeter_preload_thread;

    if (atomic_load(&pm_rank.stopped) || (t ? is_nested(t, frame) : !(t = pm_thread_adopt()))) {
        popmeter_preload_caller = NULL;
        return NULL;
    }
    if (t->frame)
        recover(t);
    return t;
}

struct pm_thread *pm_admit(uintptr_t frame)
{
    struct pm_thread *t = pm_admit_poll(frame);

    if (t && t->polling.ended)
        pm_polling_ends(t);
    return t;
}

struct pm_thread *pm_enter(int call, const void *caller, uintptr_t frame)
{
    return pm_enter_inline(call, caller, frame);
}

void pm_leave(struct pm_thread *t)
{
    pm_leave_inline(t);
}

struct pm_thread *pm_own_time_begin(void)
{
    struct pm_thread *t = pm_admit(pm_frame());

    if (t) {
        t->frame = OWN_FRAME;
        t->counter = &t->uncounted;
        pm_start_watch(t, PM_SITES + PM_MPI_Allreduce, pm_now());
    }
    return t;
}

void pm_own_time_end(struct pm_thread *thread)
{
    if (thread)
        pm_leave(thread);
}
