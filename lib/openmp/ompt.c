/* The tool interface of OpenMP 5 (OMPT), which LLVM's runtime and those derived from it offer.
 * Its types and numbers are fixed by the specification, so no runtime's header is needed. */
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>

#include "lib/openmp/team.h"
#include "lib/preload/preload.h"
#include "lib/preload/route.h"

enum event {
    PARALLEL_BEGIN = 3,
    PARALLEL_END = 4,
    TASK_SCHEDULE = 6,
    IMPLICIT_TASK = 7,
    CONTROL_TOOL = 11,
    SYNC_REGION_WAIT = 16,
    MUTEX_ACQUIRE = 26,
    MUTEX_ACQUIRED = 27,
};

enum { SCOPE_BEGIN = 1, SET_ALWAYS = 5, NO_TOOL = -2 };
enum { TASK_INITIAL = 1, PARALLEL_LEAGUE = 0x40000000 };
enum { SYNC_TASKWAIT = 5, SYNC_TASKGROUP = 6 };
enum { MUTEX_CRITICAL = 5, MUTEX_ORDERED = 7 };

/* The runtime keeps a word for the tool with each region and each task, at first zero. */
typedef uint64_t data;
enum { MEASURED_REGION = 1, WAITING_TASK = 1 };

typedef pm_function lookup_function(const char *name);

struct tool {
    int (*initialize)(lookup_function *lookup, int device, data *tool);
    void (*finalize)(data *tool);
    data word;
};

static __thread __attribute__((tls_model("initial-exec"))) struct {
    unsigned nested; /* regions that it has opened as a member of a measured team */
    enum pm_team_state suspended;
    bool locking;
    /* The words of the team and of its implicit tasks are written at each region's start by the
     * leading thread, so touching them would cost a worker a cache miss. The runtime keeps one
     * outermost team for each such thread, which is known by its address after the first time. */
    const data *region, *implicit_task;
    data implicit_word;
} self;

static data *word_of(data *task)
{
    return task == self.implicit_task ? &self.implicit_word : task;
}

static void parallel_begin(data *task, const void *frame, data *region, unsigned wanted, int flags)
{
    (void)task, (void)frame, (void)wanted;
    if (self.nested || pm_team_activity() != PM_OUTSIDE) {
        if (self.nested++ == 0)
            self.suspended = pm_team_suspend();
    } else if (!(flags & PARALLEL_LEAGUE) && pm_team_begin()) {
        *region = MEASURED_REGION;
    }
}

static void parallel_end(void)
{
    if (!self.nested)
        pm_team_end();
    else if (--self.nested == 0)
        pm_team_restore(self.suspended);
}

static void implicit_task(int scope, const data *region, data *task, unsigned size, unsigned number,
                          int flags)
{
    if (self.nested || flags & TASK_INITIAL)
        return;
    if (scope != SCOPE_BEGIN) {
        if (pm_team_activity() != PM_OUTSIDE)
            pm_team_switch(PM_OUTSIDE);
    } else if (region && ((number > 0 && region == self.region) || *region == MEASURED_REGION)) {
        self.region = region;
        self.implicit_task = task;
        self.implicit_word = 0;
        pm_team_join(number, size);
    }
}

static void sync_region_wait(int kind, int scope, const data *region, data *task)
{
    if (pm_team_activity() == PM_OUTSIDE)
        return;
    if (scope == SCOPE_BEGIN) {
        pm_team_wait();
        *word_of(task) = WAITING_TASK;
    } else if (!region) {
        /* The region's last barrier, whose end a worker sees only as the next region starts. */
        pm_team_switch(PM_OUTSIDE);
    } else {
        *word_of(task) = 0;
        if (kind == SYNC_TASKWAIT || kind == SYNC_TASKGROUP)
            pm_team_resume(true);
        else
            pm_team_pass_barrier(pm_team_activity() == PM_WAITING);
    }
}

static void task_schedule(const data *prior, int status, data *next)
{
    (void)prior, (void)status;
    if (next && pm_team_activity() != PM_OUTSIDE)
        pm_team_switch(*word_of(next) == WAITING_TASK ? PM_WAITING : PM_WORKING);
}

static void mutex_acquire(int kind)
{
    if (kind == MUTEX_CRITICAL || kind == MUTEX_ORDERED)
        self.locking = pm_team_wait_for_lock();
}

static void mutex_acquired(void)
{
    pm_team_resume_with_lock(self.locking);
    self.locking = false;
}

/* What omp_control_tool gives the program without the monitor. */
static int control_tool(void)
{
    return NO_TOOL;
}

static int initialize(lookup_function *lookup, int device, data *tool)
{
    int (*set)(enum event, pm_function) =
        (int (*)(enum event, pm_function))lookup("ompt_set_callback");

    (void)device, (void)tool;
    /* With any of these missing, the figures would be wrong. */
    if (!set || set(PARALLEL_BEGIN, (pm_function)parallel_begin) != SET_ALWAYS ||
        set(PARALLEL_END, parallel_end) != SET_ALWAYS ||
        set(IMPLICIT_TASK, (pm_function)implicit_task) != SET_ALWAYS ||
        set(SYNC_REGION_WAIT, (pm_function)sync_region_wait) != SET_ALWAYS ||
        set(TASK_SCHEDULE, (pm_function)task_schedule) != SET_ALWAYS)
        return 0;
    if (set(MUTEX_ACQUIRED, mutex_acquired) == SET_ALWAYS)
        set(MUTEX_ACQUIRE, (pm_function)mutex_acquire);
    set(CONTROL_TOOL, (pm_function)control_tool);
    return 1;
}

static void finalize(data *tool)
{
    (void)tool;
}

/* A runtime takes one tool. It looks for these others only if ompt_start_tool gives none. */
static bool another_tool_waits(void)
{
    const char *libraries = getenv("OMP_TOOL_LIBRARIES");

    return (libraries && *libraries) || dlsym(RTLD_DEFAULT, "__tsan_init") /* Archer */;
}

typedef struct tool *start_function(unsigned version, const char *runtime);

PM_EXPORT start_function ompt_start_tool;
struct tool *ompt_start_tool(unsigned version, const char *runtime)
{
    static struct tool ours;
    int cause = errno;
    bool for_all;
    const void *caller = __builtin_return_address(0);
    start_function *next = pm_find_definition("ompt_start_tool", caller, &for_all);
    struct tool *tool = next ? next(version, runtime) : NULL;

    if (!tool && !another_tool_waits() && popmeter_preload_enabled() &&
        pm_find_definition("PMPI_Init", caller, &for_all)) {
        ours = (struct tool){.initialize = initialize, .finalize = finalize};
        tool = &ours;
    }
    dlerror();
    errno = cause;
    return tool;
}
