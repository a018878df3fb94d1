#include "lib/monitor/run/run.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "lib/model/hash.h"
#include "lib/monitor/count/counting.h"
#include "lib/monitor/regions/api.h"
#include "lib/monitor/run/launch.h"
#include "lib/monitor/run/reduce.h"
#include "lib/monitor/world.h"

enum { TIMEOUT_S = 600, SHORT_TIMEOUT_S = 5 };

static struct {
    struct pm_run_info info;
    struct pm_node node;
    struct pm_layers layers;
    atomic_bool started;
    bool reduction_due, by_sessions;
    int world_rank;
    int ranks_here;     /* that have a page; 0 if this one has none */
    int64_t own_cpu_ns; /* in MPI_Init and MPI_Finalize; less the clock while one goes on */
    double setup_ns;
    const char *failure; /* why this rank is not measured */
    int failure_errno;
} run;

static void in_forked_child(void)
{
    pm_counting_disable();
    run.started = run.reduction_due = false;
    pm_rank.preload->started(NULL, NULL);
    pm_regions_stop(POPMETER_OFF);
    pm_layers_forked(&run.layers);
    pm_page_detach(&run.node.folder);
    pm_rank.preload->keep_stderr(false); /* a daemon must not hold the launcher's pipe open */
}

/* After each step that may have created or removed the page. */
static void use_page(const char *failure)
{
    pm_rank.page = run.node.folder.page;
    run.failure = failure;
    run.failure_errno = errno;
}

static bool reduces_with_mpi(void)
{
    return pm_rank.timeout_s > 0 && !run.by_sessions && (!*run.info.supervisor || *run.info.trace);
}

/* A rank that is switched off takes part only if other nodes may wait for it. */
static bool takes_part(void)
{
    bool one_node = run.info.launcher_tasks > 0 && run.info.local_tasks >= run.info.launcher_tasks;

    return !pm_rank.preload->passive || (reduces_with_mpi() && !one_node);
}

static bool needs_reduction(void)
{
    int size = run.info.world_size;

    return reduces_with_mpi() && size > 1 && run.ranks_here < size && run.info.local_tasks < size;
}

void pm_run_prepare(void)
{
    struct pm_run_folder *folder = &run.node.folder;
    int64_t from = pm_clock_ns(CLOCK_MONOTONIC);

    run.own_cpu_ns = -pm_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    pm_describe_launch(&run.info);
    pm_rank.timeout_s = pm_setting_seconds("POPMETER_DEADLINE", TIMEOUT_S);
    if (!takes_part())
        return;
    pm_rank.preload->keep_stderr(true);
    pm_reporter_prepare(&run.node.reporter);
    pm_clock_choose();
    pm_setting_path("POPMETER_PAGE_DIR", folder->base, sizeof folder->base - 64);
    folder->passive = pm_rank.preload->passive;
    use_page(pm_page_create(folder, &run.info));
    pthread_atfork(NULL, NULL, in_forked_child);
    run.setup_ns = (double)(pm_clock_ns(CLOCK_MONOTONIC) - from);
}

static void describe_world(struct pm_run_info *info)
{
    static char version[MPI_MAX_LIBRARY_VERSION_STRING];
    MPI_Comm parent = pm_mpi.comm_null;
    int length, level = MPI_THREAD_MULTIPLE;

    pm_world_position(&run.world_rank, &info->world_size);
    if (!run.by_sessions) {
        PM_MPI(Comm_get_parent)(&parent);
        PM_MPI(Query_thread)(&level);
    }
    PM_MPI(Get_library_version)(version, &length);
    info->spawned = parent != pm_mpi.comm_null;
    pm_rank.concurrent = level == MPI_THREAD_MULTIPLE;
    if (info->world_size > 1)
        pm_rank.is_first = run.world_rank == 0;

    length = 0;
    for (const char *c = version; *c && !strchr(",\n", *c) && length < (int)sizeof info->mpi - 1;
         c++)
        if (*c > ' ' || c[1] > ' ')
            info->mpi[length++] = *c > ' ' ? *c : ' ';

    /* Under the wrong launcher each process is a world of its own, and so a run of its own. */
    if (info->world_size == 1 && info->launcher_tasks != 1) {
        info->launch = pm_hash_number(pm_hash_number(info->launch, getpid()), info->launcher_rank);
        info->local_tasks = 1;
        use_page(pm_page_create(&run.node.folder, info));
    }
}

static void join_node(struct pm_run_info *info)
{
    if (pm_rank.page)
        use_page(pm_run_folder_rename(&run.node.folder, info));
    struct pm_page *page = pm_rank.page;
    if (!page)
        return;
    run.ranks_here = pm_leader_elect(&run.node);
    /* Runs of a launch without a name may use different nodes, so counting them would not agree. */
    if (info->starter)
        info->launch = pm_hash_number(
            info->launch, run.ranks_here >= info->world_size ? page->leader : -info->world_size);
    else if (*info->job_dir)
        info->launch =
            pm_hash_number(info->launch, pm_count_earlier_runs(info->job_dir, page->host,
                                                               info->launch, page->leader));
    page->run = *info;
    page->rank = run.world_rank;
}

static void release_page(void)
{
    if (pm_rank.page)
        pm_rank.page->released = true;
}

/* Runs the reduction. MPI_Finalize first deletes the attributes of MPI_COMM_SELF, newest first,
 * while MPI still works. Libraries make their last collectives in those callbacks. Ours is the
 * oldest attribute, so this comes after all of them. */
static int on_self_delete(MPI_Comm comm, int key, void *value, void *state)
{
    (void)comm, (void)key, (void)value, (void)state;
    if (!run.reduction_due)
        return MPI_SUCCESS;
    /* A rank of this node that has no page may have no monitor, and would then never join. */
    bool ranks_missing = run.ranks_here > 0 && run.ranks_here < run.info.local_tasks;
    pm_reduce_run(&run.node, &run.layers, run.world_rank,
                  ranks_missing && pm_rank.timeout_s > SHORT_TIMEOUT_S ? SHORT_TIMEOUT_S
                                                                       : pm_rank.timeout_s);
    release_page();
    return MPI_SUCCESS;
}

static int copy_nothing(MPI_Comm comm, int key, void *state, void *value, void *copy, int *copied)
{
    (void)comm, (void)key, (void)state, (void)value, (void)copy;
    *copied = 0;
    return MPI_SUCCESS;
}

static void map_node_pages(struct pm_page_set *set)
{
    pm_run_folder_map(&run.node.folder, set);
}

static void on_region_change(int index, bool begin)
{
    pm_layers_region(&run.layers, index, begin);
}

static void start_measuring(struct pm_page *page, int64_t from_ns)
{
    pm_leader_arrange_backup(&run.node);
    if (!pm_counting_prepare()) {
        run.failure = "this node's clock is too slow to read around every call";
        page->failed = true;
        return;
    }
    pm_layers_start(&run.layers, &run.node.folder);
    pm_regions_start((struct pm_region_hooks){map_node_pages,
                                              run.layers.want_regions ? on_region_change : NULL});
    page->setup_ns = run.setup_ns + (double)(pm_clock_ns(CLOCK_MONOTONIC) - from_ns);
    page->run.started_ns = pm_clock_ns(CLOCK_REALTIME);
    run.own_cpu_ns += pm_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    pm_counting_start();
    pm_rank.preload->started(page, &pm_api);
}

void pm_run_cancel(void)
{
    pm_page_remove(&run.node.folder);
    use_page(NULL);
    pm_rank.preload->keep_stderr(false);
}

void pm_run_start(void)
{
    int64_t from = pm_clock_ns(CLOCK_MONOTONIC);
    int key;

    /* With sessions alone there is no communicator that lasts until the end. */
    run.by_sessions = pm_mpi.world == pm_mpi.comm_null;
    if (!takes_part()) {
        pm_run_cancel();
        return;
    }
    run.started = true;
    describe_world(&run.info);
    join_node(&run.info);
    if (needs_reduction()) {
        PM_MPI(Comm_create_keyval)(copy_nothing, on_self_delete, &key, NULL);
        PM_MPI(Comm_set_attr)(pm_mpi.self, key, NULL);
        PM_MPI(Comm_free_keyval)(&key);
    }
    if (pm_rank.page && !pm_rank.page->passive)
        start_measuring(pm_rank.page, from);
    /* Only a lack of descriptors is this rank's own problem. All ranks would report any other. */
    if (run.failure && !pm_rank.page && run.failure_errno == EMFILE)
        pm_warn("rank %d is not measured, because %s", run.world_rank, run.failure);
    else if (run.failure)
        pm_rank.preload->unmeasured(run.failure);
}

bool pm_run_is_started(void)
{
    return run.started;
}

void pm_run_stop(void)
{
    run.started = false;
    if (pm_rank.measuring) {
        pm_rank.page->ended = 0;
        pm_api_finish();
        pm_counting_stop();
        pm_layers_stop(&run.layers);
        pm_counting_finish();
        run.own_cpu_ns -= pm_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    }
    run.reduction_due = needs_reduction();
    if (!run.reduction_due)
        release_page();
}

void pm_run_report(void)
{
    /* The node's report may be made before this, so readers take the mean of those that have it. */
    if (pm_rank.page && pm_rank.page->phase == PM_FINISHED)
        pm_rank.page->resources[PM_INIT_FINALIZE_TIME] =
            (run.own_cpu_ns + pm_clock_ns(CLOCK_PROCESS_CPUTIME_ID)) / 1000;
    pm_reduce_finish(&run.node);
    release_page();
    if (pm_rank.page)
        pm_leader_finish(&run.node);
    else if (run.world_rank == 0 && pm_supervisor_is(run.info.supervisor, PM_SUPERVISOR_RUN))
        pm_reporter_decline(&run.node.reporter);
    pm_rank.preload->keep_stderr(false);
}

/* Records an exit without MPI_Finalize. If another library's destructor still calls MPI_Finalize,
 * pm_run_stop undoes this. */
__attribute__((destructor)) static void on_process_exit(void)
{
    if (pm_rank.measuring)
        pm_rank.page->ended = pm_now();
}
