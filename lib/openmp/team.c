#include "lib/openmp/team.h"

#include <errno.h>
#include <sched.h>
#include <stddef.h>
#include <string.h>

#include "lib/model/clock.h"
#include "lib/model/suspension.h"
#include "lib/preload/preload.h"

#define STORE(atomic, value) atomic_store_explicit(&(atomic), value, memory_order_relaxed)

enum {
    THREADS_MAX = 1024,
    /* Reading another core's cache line costs as much as all the rest, so the page is brought up to
     * date only this often; more often if there are named regions to tell apart. */
    PUBLISH_NS = 100000,
    PUBLISH_REGIONS_NS = 4000,
    BUSY_LOCK_NS = 2000,
    UNTIMED_LOCKS = 63,
};

/* Each takes two cache lines, because processors fetch them in pairs. */
static struct counter {
    _Alignas(128) _Atomic uint64_t worked;
} counters[THREADS_MAX];

static struct {
    _Alignas(128) _Atomic uint32_t kind;
    _Atomic uint64_t busy_lock_ticks;
    const struct pm_suspensions *_Atomic suspensions;
} ticks;

/* Only the leading thread uses this. */
static struct {
    _Alignas(128) struct pm_page *page;
    unsigned size, largest;
    bool interrupted; /* by regions that were not measured, though workers may have counted them */
    uint64_t since;   /* the rank's useful time when the team was last accounted for */
    uint64_t useful, offered;  /* since they were last published; `offered` counts all threads */
    uint64_t worked;           /* the sum of the counters then */
    uint64_t publish_ticks[2]; /* without and with named regions */
} team;

static __thread __attribute__((tls_model("initial-exec"))) struct {
    enum pm_team_state activity;
    bool leading, cpus_added;
    unsigned untimed_locks, skipped;
    struct counter *counter;
    uint64_t since, last_lock;
} self;

static uint64_t mpi_time(uint64_t now)
{
    const struct pm_lane *lane = popmeter_preload_lane;

    return lane ? pm_watch_value(PM_LOAD(lane->mpi), now) : 0;
}

/* Slurm's log of suspensions, or NULL while there has been none. */
static const struct pm_suspensions *suspensions(void)
{
    const struct pm_suspensions *log = PM_LOAD(ticks.suspensions);

    return log && PM_UNLIKELY(PM_LOAD(log->count)) ? log : NULL;
}

/* A clock that stands still while the calling thread is in MPI or the job is suspended. */
static uint64_t own_time(uint64_t now)
{
    const struct pm_suspensions *log = suspensions();

    return now - mpi_time(now) - (log ? pm_suspended_until(log, PM_LOAD(ticks.kind), now) : 0);
}

static uint64_t read_clock(void)
{
    return pm_clock_read(PM_LOAD(ticks.kind));
}

static uint64_t useful_time(uint64_t now)
{
    const struct pm_suspensions *log = suspensions();

    return pm_watch_value(PM_LOAD(team.page->elapsed), now) - mpi_time(now) -
           (log ? pm_uncut_elapsed(log, team.page, now) : 0);
}

static uint64_t positive(uint64_t difference)
{
    return (int64_t)difference > 0 ? difference : 0;
}

static uint64_t all_work(void)
{
    uint64_t worked = 0;

    for (unsigned i = 0; i < team.largest; i++)
        worked += PM_LOAD(counters[i].worked);
    return worked;
}

static void publish(void)
{
    struct pm_page *page = team.page;
    uint64_t worked = all_work();

    /* Work done while the leading thread is in MPI is not in `offered`, so this may be negative. */
    uint64_t waited = positive(team.offered - (worked - team.worked));
    STORE(page->omp_offered, PM_LOAD(page->omp_offered) + team.offered - team.useful);
    STORE(page->omp_waited, PM_LOAD(page->omp_waited) + waited);
    team.worked = worked;
    team.useful = team.offered = 0;
}

/* Adds the time since the last call to the sums. Returns whether to publish them in the page. */
static bool account(uint64_t now)
{
    uint64_t useful = useful_time(now), passed = positive(useful - team.since);

    team.since = useful;
    team.useful += passed;
    team.offered += passed * team.size;
    return team.useful >= team.publish_ticks[PM_LOAD(team.page->region_count) > 0];
}

/* A runtime binds each thread by itself, so the rank may run wherever one of them may. */
static __attribute__((cold, noinline)) void add_own_cpus(void)
{
    struct pm_page *page = pm_preload_page;
    uint64_t mask[PM_CPU_WORDS];
    int cause = errno;

    self.cpus_added = true;
    if (page && sched_getaffinity(0, sizeof mask, (cpu_set_t *)mask) == 0)
        for (int i = 0; i < PM_CPU_WORDS; i++)
            __atomic_fetch_or(&page->cpus[i], mask[i], __ATOMIC_RELAXED);
    errno = cause;
}

static void start_with_page(struct pm_page *page)
{
    team.page = page;
    memset(page->cpus, 0, sizeof page->cpus);
    add_own_cpus();
    team.publish_ticks[0] = PUBLISH_NS / page->ns_per_tick;
    team.publish_ticks[1] = PUBLISH_REGIONS_NS / page->ns_per_tick;
    STORE(ticks.kind, page->run.clock);
    STORE(ticks.suspensions, page->suspensions);
    STORE(ticks.busy_lock_ticks, BUSY_LOCK_NS / page->ns_per_tick);
}

bool pm_team_begin(void)
{
    struct pm_page *page = pm_preload_page;

    if (!page || self.leading || popmeter_preload_lane != &page->lanes[pm_page_lead(page)])
        return false;
    if (team.page != page)
        start_with_page(page);
    bool interrupted = !(PM_LOAD(page->elapsed) & 1) || PM_LOAD(popmeter_preload_lane->mpi) & 1;
    if (interrupted && !team.interrupted)
        publish();
    else if (!interrupted && team.interrupted)
        team.worked = all_work();
    team.interrupted = interrupted;
    if (interrupted)
        return false;
    team.size = 0;
    team.since = useful_time(read_clock());
    return self.leading = true;
}

void pm_team_end(void)
{
    if (!self.leading)
        return;
    if (pm_preload_page && team.size && account(read_clock()))
        publish();
    self.leading = false;
    self.activity = PM_OUTSIDE;
}

void pm_team_join(unsigned number, unsigned size)
{
    if (!self.cpus_added)
        add_own_cpus();
    if (self.leading) {
        team.size = size < THREADS_MAX ? size : THREADS_MAX;
        if (team.size > team.largest)
            STORE(team.page->omp_threads, team.largest = team.size);
        self.leading = size > 1;
    }
    self.activity = PM_OUTSIDE;
    self.counter = size > 1 && number < THREADS_MAX ? &counters[number] : NULL;
    pm_team_switch(PM_WORKING);
}

enum pm_team_state pm_team_activity(void)
{
    return self.activity;
}

enum pm_team_state pm_team_switch(enum pm_team_state activity)
{
    enum pm_team_state before = self.activity;

    if (!self.counter)
        return before;
    self.activity = activity;
    if (activity == PM_WORKING && before != PM_WORKING)
        self.since = own_time(read_clock());
    else if (activity != PM_WORKING && before == PM_WORKING)
        STORE(self.counter->worked,
              PM_LOAD(self.counter->worked) + positive(own_time(read_clock()) - self.since));
    return before;
}

bool pm_team_wait(void)
{
    return self.activity == PM_WORKING && pm_team_switch(PM_WAITING) == PM_WORKING;
}

void pm_team_resume(bool waited)
{
    if (waited)
        pm_team_switch(PM_WORKING);
}

void pm_team_pass_barrier(bool waited)
{
    if (!waited)
        return;
    uint64_t now = read_clock();

    self.activity = PM_WORKING;
    self.since = own_time(now);
    if (self.leading && pm_preload_page && account(now))
        publish();
}

bool pm_team_wait_for_lock(void)
{
    if (!self.untimed_locks)
        return pm_team_wait();
    self.untimed_locks--;
    return false;
}

void pm_team_resume_with_lock(bool waited)
{
    if (!waited)
        return;
    pm_team_switch(PM_WORKING);
    /* The last timed lock was either the one before, or the one before the untimed ones. */
    if (self.since - self.last_lock < PM_LOAD(ticks.busy_lock_ticks) * (self.skipped + 1))
        self.untimed_locks = UNTIMED_LOCKS;
    self.skipped = self.untimed_locks;
    self.last_lock = self.since;
}

enum pm_team_state pm_team_suspend(void)
{
    enum pm_team_state before = self.activity;

    self.activity = PM_OUTSIDE;
    return before;
}

void pm_team_restore(enum pm_team_state activity)
{
    self.activity = activity;
}
