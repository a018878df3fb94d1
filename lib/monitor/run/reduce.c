/* This uses only non-blocking collectives on the world, for two reasons. The program has made its
 * last collective, so on a rank without the monitor ours match nothing. And a receive that the
 * program has left open cannot take them. MPI reduces in a tree: O(log P) steps of bounded size. */
#include "lib/monitor/run/reduce.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/model/summary.h"
#include "lib/monitor/library.h"

/* Once all ranks have arrived, only a fault or a rank that has just given up can cause a wait. */
static const double ARRIVED_TIMEOUT_S = 30;

/* Static, because the callbacks of MPI and of the layers take no context. */
static struct {
    double timeout_s;
    bool given_up, is_root;
    int root;
    pm_merge *merge;
    struct pm_summary *unsaved;
} reduction;

static bool completes(int status, MPI_Request *request)
{
    int64_t start = pm_clock_ns(CLOCK_MONOTONIC);
    int done = 0;

    while (status == MPI_SUCCESS) {
        for (int i = 0; i < 64 && !done && status == MPI_SUCCESS; i++)
            status = PM_MPI(Test)(request, &done, MPI_STATUS_IGNORE);
        int64_t waited = pm_clock_ns(CLOCK_MONOTONIC) - start;
        if (done || (double)waited > reduction.timeout_s * 1e9)
            break;
        /* A late rank may need this core. */
        nanosleep(&(struct timespec){.tv_nsec = waited < 64000000 ? waited / 32 : 2000000}, NULL);
    }
    reduction.given_up |= !done || status != MPI_SUCCESS;
    return !reduction.given_up;
}

/* `values` must outlive a request that is abandoned. */
static bool agree_on_largest(int64_t *values, int count)
{
    MPI_Request request;
    return completes(PM_MPI(Iallreduce)(MPI_IN_PLACE, values, count, pm_mpi.int64, pm_mpi.max,
                                        pm_mpi.world, &request),
                     &request);
}

/* The data is one element, so that MPI cannot cut it into pieces. */
static void merge_one(void *from, void *into, int *count, MPI_Datatype *type)
{
    (void)type;
    if (*count == 1)
        reduction.merge(into, from);
}

static int reduce(void *data, size_t size, pm_merge *merge)
{
    MPI_Datatype whole;
    MPI_Op operation;
    MPI_Request request;

    if (reduction.given_up ||
        PM_MPI(Type_contiguous)((int)size, pm_mpi.byte, &whole) != MPI_SUCCESS)
        return -1;
    reduction.merge = merge;
    if (PM_MPI(Type_commit)(&whole) != MPI_SUCCESS ||
        PM_MPI(Op_create)(merge_one, 1, &operation) != MPI_SUCCESS ||
        !completes(PM_MPI(Ireduce)(reduction.is_root ? MPI_IN_PLACE : data,
                                   reduction.is_root ? data : NULL, 1, whole, operation,
                                   reduction.root, pm_mpi.world, &request),
                   &request))
        return -1;
    PM_MPI(Op_free)(&operation);
    PM_MPI(Type_free)(&whole);
    return 0;
}

static int by_rank(const void *a, const void *b)
{
    const struct pm_page *x = *(const void *const *)a, *y = *(const void *const *)b;
    return (x->rank > y->rank) - (x->rank < y->rank);
}

/* The leader contributes its node's summary, and the other ranks an empty one. */
static void summarize_node(struct pm_node *node, struct pm_summary *summary, double longest)
{
    const struct pm_page *const *pages = NULL;
    int count = pm_rank.page ? pm_leader_pages(node, &pages) : 0;

    if (count == 0)
        return;
    qsort((void *)pages, count, sizeof(void *), by_rank);
    pm_summary_add_node(summary, pages, count, 0, longest);
}

static bool save_summary(struct pm_node *node)
{
    int folder = pm_run_folder_open(&node->folder, true);

    if (folder < 0)
        return false;
    if (pm_run_folder_write(folder, PM_SUMMARY_FILE, reduction.unsaved,
                            sizeof *reduction.unsaved) == 0) {
        munmap(reduction.unsaved, sizeof *reduction.unsaved);
        reduction.unsaved = NULL;
    }
    close(folder);
    return !reduction.unsaved;
}

static bool reduce_summary(struct pm_node *node, struct pm_summary *summary, double longest)
{
    summarize_node(node, summary, longest);
    for (int i = 0; i < PM_SUMMARY_PARTS; i++) {
        const struct pm_summary_part *part = &pm_summary_parts[i];
        if (reduce((char *)summary + part->offset, part->size, part->merge) != 0)
            return false;
    }
    if (pm_rank.page)
        pm_rank.page->reduction = reduction.is_root ? PM_REDUCTION_RECEIVED : PM_REDUCTION_SENT;
    return true;
}

void pm_reduce_run(struct pm_node *node, struct pm_layers *layers, int rank, double timeout_s)
{
    /* The first round finds the maximum of each of these over the ranks. */
    enum { NO_MEMORY, LONGEST_NS, MINUS_ROOT, LACKS_LAYER, FACTS = LACKS_LAYER + PM_LAYERS };
    static int64_t facts[FACTS], second_round;
    struct pm_summary *summary =
        mmap(NULL, sizeof *summary, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    bool measured = pm_rank.page && !pm_rank.page->failed;
    MPI_Errhandler handler;

    facts[NO_MEMORY] = summary == MAP_FAILED;
    facts[LONGEST_NS] = measured ? (int64_t)(pm_page_elapsed(pm_rank.page, 0) * 1e9) : 0;
    facts[MINUS_ROOT] = measured ? -rank : INT64_MIN;
    for (int i = 0; i < PM_LAYERS; i++)
        facts[LACKS_LAYER + i] = !layers->active[i];

    PM_MPI(Comm_get_errhandler)(pm_mpi.world, &handler);
    PM_MPI(Comm_set_errhandler)(pm_mpi.world, pm_mpi.errors_return);
    reduction.timeout_s = timeout_s;
    bool all_here = agree_on_largest(facts, FACTS);

    /* The first round can complete with the message of a rank that has since given up. It would not
     * answer the second, and nothing large is sent before that. */
    reduction.timeout_s = timeout_s < ARRIVED_TIMEOUT_S ? timeout_s : ARRIVED_TIMEOUT_S;
    if (all_here && !facts[NO_MEMORY] && facts[MINUS_ROOT] != INT64_MIN &&
        agree_on_largest(&second_round, 1)) {
        reduction.timeout_s = ARRIVED_TIMEOUT_S;
        reduction.root = (int)-facts[MINUS_ROOT];
        reduction.is_root = reduction.root == rank;
        if (reduce_summary(node, summary, (double)facts[LONGEST_NS] * 1e-9) && reduction.is_root) {
            reduction.unsaved = summary;
            summary = MAP_FAILED;
            save_summary(node);
        }
        for (int i = 0; i < PM_LAYERS; i++)
            if (!facts[LACKS_LAYER + i])
                pm_layer_finish(layers, i, reduce);
    }
    if (reduction.given_up && measured && rank == 0)
        pm_warn("not all ranks reached the monitor in %.0f s (POPMETER_DEADLINE), so the report "
                "lacks some",
                timeout_s);
    PM_MPI(Comm_set_errhandler)(pm_mpi.world, handler);
    PM_MPI(Errhandler_free)(&handler);
    if (summary != MAP_FAILED && !reduction.given_up)
        munmap(summary, sizeof *summary);
}

void pm_reduce_finish(struct pm_node *node)
{
    if (reduction.unsaved && !save_summary(node))
        pm_warn("the report covers one node only, because the summary cannot be saved: %m");
}
