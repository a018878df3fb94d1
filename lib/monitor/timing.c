#include "lib/monitor/timing.h"

#include "lib/monitor/poll.h"

static const uintptr_t OWN_FRAME = UINTPTR_MAX;

/* An error handler left the last call by an exception or a longjmp. When, nobody knows, so the time
 * since then stays useful. */
static void recover(struct pm_thread *t)
{
    t->frame = 0;
    t->polling = (struct pm_polling){0};
    if (t->lane->mpi & 1)
        pm_flip_watch(t->lane, t->lane->entered);
    t->lane->counters[pm_slot(t, t->lane->key)].count++;
    pm_rank.page->dropped[PM_DROP_CALL_TIMES]++;
}

/* A call from inside another is deeper on the stack, and the outer frame is still there. */
__attribute__((no_sanitize_address)) static bool is_nested(const struct pm_thread *t,
                                                           uintptr_t frame)
{
    if (frame >= t->frame)
        return false;
#if defined(__x86_64__)
    if (t->frame == OWN_FRAME)
        return true;
    uintptr_t returns_to = ((const uintptr_t *)t->frame)[-1];
    return returns_to == PM_LOAD(t->lane->key) / PM_CALLS_MAX || returns_to == t->binding;
#else
    return true;
#endif
}

struct pm_thread *pm_admit(uintptr_t frame)
{
    struct pm_thread *t = popmeter_preload_thread;

    if (!t && !pm_rank.stopped)
        t = pm_thread_adopt();
    if (!t || pm_rank.stopped || is_nested(t, frame)) {
        popmeter_preload_note.caller = NULL;
        return NULL;
    }
    if (PM_UNLIKELY(t->frame))
        recover(t);
    return t;
}

uint64_t pm_true_key(struct pm_thread *t, uint64_t key)
{
    if (popmeter_preload_note.caller) {
        t->binding = key / PM_CALLS_MAX;
        key = pm_site_key((int)(key % PM_CALLS_MAX), popmeter_preload_note.caller);
        popmeter_preload_note.caller = NULL;
    }
    return key;
}

struct pm_thread *pm_enter(uint64_t key, uintptr_t frame)
{
    struct pm_thread *t = pm_admit(frame);

    if (!t)
        return NULL;
    if (t->polling.ended)
        pm_polling_ends(t);
    if (t->initializing && !pm_rank.unusual && !popmeter_preload_note.caller)
        popmeter_preload_note.ready = true;
    key = pm_true_key(t, key);
    pm_begin(t, t->lane, key, frame, pm_now());
    return t;
}

static struct pm_ended stop_watch(struct pm_thread *t, uint64_t now)
{
    uint64_t entered = PM_LOAD(t->lane->entered);
    /* Counters of different cores may be a few ticks apart. */
    uint64_t ticks = now > entered ? now - entered : 0;
    struct pm_ended ended = {NULL, ticks, pm_flip_watch(t->lane, entered + ticks)};

    t->frame = 0;
    if (PM_UNLIKELY(now >= t->next_mark))
        pm_mark_timeline(t, now);
    return ended;
}

struct pm_ended pm_end(struct pm_thread *t, uint64_t now)
{
    struct pm_ended ended = stop_watch(t, now);
    struct pm_counter *counter = &t->lane->counters[pm_slot(t, PM_LOAD(t->lane->key))];

    counter->key = PM_LOAD(t->lane->key);
    counter->count++;
    counter->ticks += ended.ticks;
    if (ended.ticks > counter->longest)
        counter->longest = ended.ticks;
    ended.counter = counter;
    return ended;
}

struct pm_thread *pm_own_time_begin(void)
{
    struct pm_thread *t = pm_admit(pm_frame());

    if (t) {
        pm_polling_ends(t);
        pm_begin(t, t->lane, pm_site_key(PM_MPI_Allreduce, NULL), OWN_FRAME, pm_now());
    }
    return t;
}

void pm_own_time_end(struct pm_thread *thread)
{
    if (thread)
        stop_watch(thread, pm_now());
}
