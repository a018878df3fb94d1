#include "lib/monitor/rank.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "lib/model/hash.h"
#include "lib/monitor/api.h"
#include "lib/monitor/calibrate.h"
#include "lib/monitor/launch.h"
#include "lib/monitor/layers.h"
#include "lib/monitor/node.h"
#include "lib/monitor/peers.h"
#include "lib/monitor/poll.h"
#include "lib/monitor/reduce.h"
#include "lib/monitor/repeat.h"
#include "lib/monitor/reporter.h"
#include "lib/monitor/resources.h"
#include "lib/monitor/sync.h"

enum { DEADLINE_S = 600, SLOW_CLOCK_NS = 2000, FIRST_MARK_NS = 20000 };

struct pm_rank pm_rank = {.stopped = true, .unusual = true};

static struct pm_run_info run;
static const char *failure;
static double deadline, setup_ns;
static bool started, reduction_due;
static int world_rank;

static void warn(const char *format, va_list arguments)
{
    char text[1000];

    vsnprintf(text, sizeof text, format, arguments);
    pm_rank.preload->warn(text);
}

void pm_warn(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    warn(format, arguments);
    va_end(arguments);
}

void pm_warn_for_job(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    if (run.world_size > 1 ? world_rank == 0 : run.launcher_rank == 0)
        warn(format, arguments);
    va_end(arguments);
}

int64_t pm_deadline(void)
{
    return pm_clock_ns(CLOCK_MONOTONIC) + (int64_t)(deadline * 1e9);
}

static void set_stopped(bool stopped)
{
    popmeter_preload_note.ready = false;
    pm_rank.stopped = stopped;
    pm_rank.unusual = stopped || pm_rank.clock != PM_CLOCK_COUNTER;
}

static void in_forked_child(void)
{
    set_stopped(true);
    pm_rank.measuring = started = reduction_due = false;
    pm_rank.preload->started(NULL, NULL);
    pm_api_forked();
    pm_layers_forked();
    pm_page_disown();
}

void pm_rank_prepare(void)
{
    int64_t from = pm_clock_ns(CLOCK_MONOTONIC);

    pm_describe_launch(&run);
    deadline = pm_setting_seconds("POPMETER_DEADLINE", DEADLINE_S);
    pm_reporter_prepare();
    pm_clock_choose();
    failure = pm_page_create(&run);
    pthread_atfork(NULL, NULL, in_forked_child);
    setup_ns = (double)(pm_clock_ns(CLOCK_MONOTONIC) - from);
}

static void describe_world(void)
{
    static char version[MPI_MAX_LIBRARY_VERSION_STRING];
    MPI_Comm parent;
    int length, level;

    PM_MPI(Comm_rank)(pm_mpi.world, &world_rank);
    PM_MPI(Comm_size)(pm_mpi.world, &run.world_size);
    PM_MPI(Comm_get_parent)(&parent);
    PM_MPI(Query_thread)(&level);
    PM_MPI(Get_library_version)(version, &length);
    run.spawned = parent != pm_mpi.comm_null;
    pm_rank.concurrent = level == MPI_THREAD_MULTIPLE;

    length = 0;
    for (const char *c = version; *c && !strchr(",\n", *c) && length < (int)sizeof run.mpi - 1; c++)
        if (*c > ' ' || c[1] > ' ')
            run.mpi[length++] = *c > ' ' ? *c : ' ';

    /* Under the wrong launcher each process is a world of its own, and so a run of its own. */
    if (run.world_size == 1 && run.launcher_tasks != 1) {
        run.launch = pm_hash_number(pm_hash_number(run.launch, getpid()), run.launcher_rank);
        run.local_tasks = 1;
        failure = pm_page_create(&run);
    }
}

/* MPI_Finalize deletes the attributes of MPI_COMM_SELF first, newest first, while MPI still works.
 * Libraries make their last collectives there, so ours must wait for this, the oldest attribute. */
static int last_act(MPI_Comm comm, int key, void *value, void *state)
{
    (void)comm, (void)key, (void)value, (void)state;
    if (!reduction_due)
        return MPI_SUCCESS;
    pm_reduce_run(!failure, deadline);
    if (pm_rank.page)
        pm_page_release();
    return MPI_SUCCESS;
}

static int copy_nothing(MPI_Comm comm, int key, void *state, void *value, void *copy, int *copied)
{
    (void)comm, (void)key, (void)state, (void)value, (void)copy;
    *copied = 0;
    return MPI_SUCCESS;
}

static bool spans_nodes(int ranks_here)
{
    return ranks_here < run.world_size && run.local_tasks < run.world_size;
}

static void arrange_last_act(void)
{
    int key;

    PM_MPI(Comm_create_keyval)(copy_nothing, last_act, &key, NULL);
    PM_MPI(Comm_set_attr)(pm_mpi.self, key, NULL);
    PM_MPI(Comm_free_keyval)(&key);
}

static void run_watch(struct pm_page *page, uint64_t origin)
{
    page->elapsed = origin * 2 + 1;
    pm_syncs_set_origin(origin);
    pm_first_thread.next_mark = 0;
}

static void start_measuring(struct pm_page *page, uint64_t read_ticks, int64_t from)
{
    pm_threads_start();
    pm_polling_start(read_ticks);
    pm_measure_own_cost(&pm_first_thread);
    pm_resources_start();
    page->marks[0].shift = 64 - __builtin_clzll(pm_ticks(FIRST_MARK_NS) | 1);
    pm_layers_start();

    page->setup_ns = setup_ns + (double)(pm_clock_ns(CLOCK_MONOTONIC) - from);
    page->run.started_ns = pm_clock_ns(CLOCK_REALTIME);
    run_watch(page, pm_now());
    page->phase = PM_RUNNING;
    pm_rank.measuring = true;
    set_stopped(false);
    pm_rank.preload->started(page, &pm_api);
}

void pm_rank_start(bool initialized)
{
    int64_t from = pm_clock_ns(CLOCK_MONOTONIC);

    if (!initialized) {
        if (pm_rank.page)
            pm_page_release();
        return;
    }
    started = true;
    describe_world();
    if (spans_nodes(1))
        arrange_last_act();

    struct pm_page *page = pm_rank.page;
    if (page) {
        page->run = run;
        page->rank = world_rank;
        pm_clock_calibrate();
        uint64_t read_ticks = pm_clock_cost();
        if (page->ns_per_tick > 0 && read_ticks <= pm_ticks(SLOW_CLOCK_NS))
            start_measuring(page, read_ticks, from);
        else
            failure = "this node's clock is too slow to read around every call";
        page->failed = failure != NULL;
    }
    if (failure)
        pm_warn_for_job("no report, because %s", failure);
}

/* The rank's time stands still, as if the pause had been cut out of the run. */
void pm_rank_pause(bool paused)
{
    struct pm_page *page = pm_rank.page;

    if (!pm_rank.measuring || !pm_is_initializing_thread() || pm_first_thread.frame ||
        paused == pm_rank.stopped)
        return;
    pm_polling_ends(&pm_first_thread);
    uint64_t now = pm_now(), elapsed = pm_watch_value(page->elapsed, now);
    if (paused)
        page->elapsed = elapsed * 2;
    else
        run_watch(page, now - elapsed);
    set_stopped(paused);
}

static void stop_measuring(struct pm_page *page)
{
    page->ended = 0;
    if (pm_is_initializing_thread() && pm_admit(UINTPTR_MAX))
        pm_polling_ends(&pm_first_thread);
    pm_api_finish();
    page->elapsed = pm_watch_value(page->elapsed, pm_now()) * 2;
    set_stopped(true);
    pm_rank.measuring = false;

    pm_repeats_settle();
    pm_layers_stop();
    pm_syncs_finish();
    pm_resources_finish();
    pm_peers_finish();
    pm_threads_fold();
    pm_clock_calibrate();
    page->phase = PM_FINISHED;
}

void pm_rank_finish(void)
{
    if (!started)
        return;
    started = false;
    if (pm_rank.measuring)
        stop_measuring(pm_rank.page);

    /* On one node the pages are all that the report needs. And if a rank of this node is absent, no
     * collective could complete. Without a page, only the launcher can tell of other nodes. */
    int present = pm_rank.page ? pm_roll_call() : run.local_tasks;
    reduction_due = present > 0 && present >= run.local_tasks && spans_nodes(present);
    if (!reduction_due && pm_rank.page)
        pm_page_release();
}

/* A library's destructor may still call MPI_Finalize after this, which takes the stamp back. */
__attribute__((destructor)) static void note_exit(void)
{
    if (pm_rank.measuring)
        pm_rank.page->ended = pm_now();
}
