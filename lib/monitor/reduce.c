/* Only non-blocking collectives on the world are used. Each rank has made the program's last
 * collective by now, so on a rank without the monitor they match nothing, and no receive that the
 * program has left behind can take them. MPI reduces in a tree: O(log P) steps of bounded size. */
#include "lib/monitor/reduce.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/model/summary.h"
#include "lib/monitor/layers.h"
#include "lib/monitor/node.h"

/* Once all ranks have been seen, only a fault or one that has just given up keeps us waiting. */
static const double PRESENT_DEADLINE = 30;

static double patience;
static bool given_up;
static pm_merge *current_merge;

static bool completes(int status, MPI_Request *request)
{
    int64_t start = pm_clock_ns(CLOCK_MONOTONIC);
    int done = 0;

    while (status == MPI_SUCCESS) {
        for (int i = 0; i < 64 && !done && status == MPI_SUCCESS; i++)
            status = PM_MPI(Test)(request, &done, MPI_STATUS_IGNORE);
        int64_t waited = pm_clock_ns(CLOCK_MONOTONIC) - start;
        if (done || (double)waited > patience * 1e9)
            break;
        /* A late rank may need this core. */
        nanosleep(&(struct timespec){.tv_nsec = waited < 64000000 ? waited / 32 : 2000000}, NULL);
    }
    given_up |= !done || status != MPI_SUCCESS;
    return !given_up;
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
        current_merge(into, from);
}

static int reduce(void *data, size_t size, pm_merge *merge)
{
    bool root = pm_rank.page->rank == 0;
    MPI_Datatype whole;
    MPI_Op operation;
    MPI_Request request;

    if (given_up || PM_MPI(Type_contiguous)((int)size, pm_mpi.byte, &whole) != MPI_SUCCESS)
        return -1;
    current_merge = merge;
    if (PM_MPI(Type_commit)(&whole) != MPI_SUCCESS ||
        PM_MPI(Op_create)(merge_one, 1, &operation) != MPI_SUCCESS ||
        !completes(PM_MPI(Ireduce)(root ? MPI_IN_PLACE : data, root ? data : NULL, 1, whole,
                                   operation, 0, pm_mpi.world, &request),
                   &request))
        return -1;
    PM_MPI(Op_free)(&operation);
    PM_MPI(Type_free)(&whole);
    return 0;
}

/* The lowest rank of each node speaks for it. The others contribute an empty summary. */
static void summarize_node(struct pm_summary *summary, int folder, double longest)
{
    struct pm_page_set set;

    if (pm_pages_map(folder, &set) < 0)
        return;
    int finished = 0;
    for (int i = 0; i < set.count; i++) {
        const struct pm_page *page = set.pages[i];
        if (page->phase == PM_FINISHED && set.alive[i]) {
            set.pages[i] = set.pages[finished];
            set.pages[finished++] = page;
        }
    }
    if (finished > 0 && set.pages[0]->rank == pm_rank.page->rank)
        pm_summary_add_node(summary, set.pages, finished, 0, longest);
    pm_pages_unmap(&set);
}

static void save(const struct pm_summary *summary, int folder)
{
    int fd = openat(folder, PM_SUMMARY_FILE, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

    if (fd < 0 || write(fd, summary, sizeof *summary) != sizeof *summary)
        pm_warn("the report covers one node only, because the summary cannot be saved: %m");
    if (fd >= 0)
        close(fd);
}

static bool reduce_summary(struct pm_summary *summary, double longest)
{
    int folder = pm_run_folder_open(), status = 0;

    summarize_node(summary, folder, longest);
    for (int i = 0; i < PM_SUMMARY_PARTS && status == 0; i++) {
        const struct pm_summary_part *part = &pm_summary_parts[i];
        status = reduce((char *)summary + part->offset, part->size, part->merge);
    }
    if (status == 0 && pm_rank.page->rank == 0)
        save(summary, folder);
    if (folder >= 0)
        close(folder);
    return status == 0;
}

void pm_reduce_run(bool measured, double deadline)
{
    enum { FAILED, LONGEST_NS, LACKS_LAYER, FACTS = LACKS_LAYER + PM_LAYERS };
    static int64_t facts[FACTS], second_round;
    struct pm_page *page = pm_rank.page;
    struct pm_summary *summary =
        mmap(NULL, sizeof *summary, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MPI_Errhandler handler;

    facts[FAILED] = !measured || summary == MAP_FAILED;
    facts[LONGEST_NS] = measured ? (int64_t)(pm_page_elapsed(page, 0) * 1e9) : 0;
    for (int i = 0; i < PM_LAYERS; i++)
        facts[LACKS_LAYER + i] = !pm_layer_is_on(i);

    PM_MPI(Comm_get_errhandler)(pm_mpi.world, &handler);
    PM_MPI(Comm_set_errhandler)(pm_mpi.world, pm_mpi.errors_return);
    patience = deadline;
    bool all_here = agree_on_largest(facts, FACTS);

    /* The first round can complete with the message of a rank that has since given up. It would not
     * answer the second, and nothing large is sent before that. */
    patience = deadline < PRESENT_DEADLINE ? deadline : PRESENT_DEADLINE;
    if (all_here && !facts[FAILED] && agree_on_largest(&second_round, 1)) {
        patience = PRESENT_DEADLINE;
        page->reduced = reduce_summary(summary, (double)facts[LONGEST_NS] * 1e-9);
        for (int i = 0; i < PM_LAYERS; i++)
            if (!facts[LACKS_LAYER + i])
                pm_layer_finish(i, reduce);
    }
    if (given_up && measured && page->rank == 0)
        pm_warn("the report covers one node only, because not all ranks reached the monitor "
                "within POPMETER_DEADLINE (%.0f s)",
                deadline);
    PM_MPI(Comm_set_errhandler)(pm_mpi.world, handler);
    PM_MPI(Errhandler_free)(&handler);
    if (summary != MAP_FAILED && !given_up)
        munmap(summary, sizeof *summary);
}
