/* GCC's runtime has no interface for tools, so the calls that the compiler makes are wrapped. */
#include <stddef.h>

#include "lib/model/hash.h"
#include "lib/openmp/runtime.h"
#include "lib/openmp/team.h"
#include "lib/preload/object.h"
#include "lib/preload/preload.h"

typedef void body_function(void *argument);

/* As many words as any entry takes; those that it does not take are passed on unread. */
typedef uintptr_t word;
#define MORE word b, word c, word d, word e, word f, word g, word h, word i, word j, word k, word l
#define PASS_MORE b, c, d, e, f, g, h, i, j, k, l
typedef word starting_function(body_function *body, MORE);
typedef word waiting_function(word argument);

enum { THUNKS = 1 << PM_GOMP_THUNK_BITS };

/* What each thunk stands for. It is written once, so it stays in every core's cache. */
static struct thunk {
    _Atomic uint64_t body; /* a body_function */
    const struct pm_runtime *_Atomic runtime;
    _Atomic bool is_task;
} thunks[THUNKS];

/* What the calling thread runs for a thunk. */
static __thread __attribute__((tls_model("initial-exec"))) body_function *running;

void *_Atomic pm_gomp_targets[PM_GOMP_EXPORTS];

/* NULL if all are taken. Only one measured team runs at a time, and its threads agree. */
static body_function *thunk_for(body_function *body, const struct pm_runtime *runtime, bool is_task)
{
    uint64_t key = (uintptr_t)body;
    bool added;
    int index =
        pm_hash_probe(thunks, sizeof *thunks, THUNKS, pm_hash_index(key, THUNKS), key, &added);

    if (index < 0)
        return NULL;
    if (thunks[index].runtime != runtime || thunks[index].is_task != is_task) {
        thunks[index].is_task = is_task;
        thunks[index].runtime = runtime;
    }
    return (body_function *)(pm_gomp_thunks + index * PM_GOMP_THUNK_BYTES);
}

static unsigned ask(const struct pm_runtime *runtime, enum pm_gomp_entry query)
{
    return ((int (*)(void))runtime->functions[query])();
}

void pm_gomp_run(void *argument, unsigned index)
{
    const struct thunk *thunk = &thunks[index];
    body_function *outer = running;
    enum pm_team_state before = PM_OUTSIDE;

    if (thunk->is_task)
        before = pm_team_switch(PM_WORKING);
    else
        pm_team_join(ask(thunk->runtime, PM_omp_get_thread_num),
                     ask(thunk->runtime, PM_omp_get_num_threads));
    running = (body_function *)thunk->body;
    running(argument);
    running = outer;
    pm_team_switch(before);
}

static word do_nothing(word argument)
{
    (void)argument;
    return 0;
}

static waiting_function *next_wait(enum pm_gomp_entry entry, const void *caller)
{
    /* A body that ends in this call jumps here, and so seems to call from pm_gomp_run. */
    if (pm_is_preload_code(caller))
        caller = running;
    void *next = pm_runtime_function(pm_runtime_of(caller), entry, caller);
    return next ? (waiting_function *)next : do_nothing;
}

static word wrap_wait(enum pm_gomp_entry entry, const void *caller, word argument)
{
    waiting_function *next = next_wait(entry, caller);
    bool waited = pm_team_wait();
    word result = next(argument);

    pm_team_resume(waited);
    return result;
}

static word wrap_barrier(enum pm_gomp_entry entry, const void *caller, word argument)
{
    waiting_function *next = next_wait(entry, caller);
    bool waited = pm_team_wait();
    word result = next(argument);

    pm_team_pass_barrier(waited);
    return result;
}

static word wrap_lock(enum pm_gomp_entry entry, const void *caller, word argument)
{
    waiting_function *next = next_wait(entry, caller);
    bool waited = pm_team_wait_for_lock();
    word result = next(argument);

    pm_team_resume_with_lock(waited);
    return result;
}

/* For code that reaches the preload's names when there is no runtime. */
static word run_alone(body_function *body, word argument)
{
    body((void *)argument);
    return 1;
}

static bool is_measured(const struct pm_runtime *runtime)
{
    return runtime && !runtime->has_ompt && runtime->functions[PM_omp_get_thread_num] &&
           runtime->functions[PM_omp_get_num_threads];
}

/* These find the runtime by the body, which unlike the caller survives a tail call. */
static inline word wrap_parallel(enum pm_gomp_entry entry, body_function *body, MORE)
{
    const struct pm_runtime *runtime = pm_runtime_of(body);
    starting_function *next = pm_runtime_function(runtime, entry, body);
    body_function *thunk = NULL;
    word result;

    if (!next)
        return run_alone(body, b);
    if (is_measured(runtime) && pm_team_begin()) {
        thunk = thunk_for(body, runtime, false);
        result = next(thunk ? thunk : body, PASS_MORE);
        pm_team_end();
    } else {
        enum pm_team_state before = pm_team_suspend();

        result = next(body, PASS_MORE);
        pm_team_restore(before);
    }
    return result;
}

static inline word wrap_task(enum pm_gomp_entry entry, body_function *body, MORE)
{
    const struct pm_runtime *runtime = pm_runtime_of(body);
    starting_function *next = pm_runtime_function(runtime, entry, body);
    bool measured = pm_team_activity() != PM_OUTSIDE && is_measured(runtime);
    body_function *thunk = measured ? thunk_for(body, runtime, true) : NULL;

    return next ? next(thunk ? thunk : body, PASS_MORE) : run_alone(body, b);
}

/* It waits for its tasks inside the runtime. */
static inline word wrap_taskloop(enum pm_gomp_entry entry, body_function *body, MORE)
{
    bool waited = pm_team_wait();
    word result = wrap_task(entry, body, PASS_MORE);

    pm_team_resume(waited);
    return result;
}

#define WAITING(name, kind)                                                                        \
    static word wrap_##name(word argument)                                                         \
    {                                                                                              \
        return wrap_##kind(PM_##name, __builtin_return_address(0), argument);                      \
    }
#define STARTING(name, kind)                                                                       \
    static word wrap_##name(body_function *body, MORE)                                             \
    {                                                                                              \
        return wrap_##kind(PM_##name, body, PASS_MORE);                                            \
    }
#define DEFINE_wait WAITING
#define DEFINE_barrier WAITING
#define DEFINE_lock WAITING
#define DEFINE_task STARTING
#define DEFINE_taskloop STARTING
#define DEFINE_parallel STARTING
#define DEFINE(name, kind) DEFINE_##kind(name, kind)
PM_GOMP_ENTRIES(DEFINE)

static void route_to_wrappers(void)
{
#define ROUTE(name, kind) pm_gomp_targets[PM_##name] = wrap_##name;
    PM_GOMP_ENTRIES(ROUTE)
}

/* At the first call. A program that is not measured jumps straight to its runtime from then on. */
void *pm_gomp_route(unsigned entry, const void *caller)
{
    const struct pm_runtime *runtime = pm_runtime_of(caller);
    bool straight = runtime && runtime->for_all;

    if (straight && !runtime->has_ompt) {
        popmeter_preload_on_start(route_to_wrappers);
        straight = !pm_preload_page;
    }
    route_to_wrappers();
    for (int i = 0; straight && i < PM_GOMP_EXPORTS; i++)
        if (runtime->functions[i])
            pm_gomp_targets[i] = runtime->functions[i];
    return pm_gomp_targets[entry];
}
