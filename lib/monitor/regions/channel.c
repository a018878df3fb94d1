#include "lib/monitor/regions/channel.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "lib/monitor/regions/regions.h"
#include "lib/monitor/world.h"

struct pm_channel {
    int code; /* of setting it up, which is not tried twice */
    int rank, node_rank;
    MPI_Comm all;
    MPI_Comm node;  /* null if all members are on this node */
    bool abandoned; /* MPI may yet write to this struct */
    struct pm_tally roll_calls[2];
    LIST_ENTRY(pm_channel) link;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, pm_channel) channels;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static atomic_bool prepared;
static int keyval;
static MPI_Datatype tally_type;
static MPI_Op tally_op;

static void merge_tallies(void *from, void *into, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < *count; i++)
        pm_tally_merge((struct pm_tally *)into + i, (const struct pm_tally *)from + i);
}

static int copy_nothing(MPI_Comm comm, int key, void *state, void *from, void *to, int *copied)
{
    (void)comm, (void)key, (void)state, (void)from, (void)to;
    *copied = false;
    return MPI_SUCCESS;
}

static void release(struct pm_channel *channel)
{
    if (channel->abandoned)
        return;
    if (channel->node != pm_mpi.comm_null)
        PM_MPI(Comm_free)(&channel->node);
    if (channel->all != pm_mpi.comm_null)
        PM_MPI(Comm_free)(&channel->all);
    free(channel);
}

/* The program frees its communicator. */
static int forget(MPI_Comm comm, int key, void *value, void *state)
{
    struct pm_channel *channel = value;

    (void)comm, (void)key, (void)state;
    if (!prepared) /* pm_channels_close has been first */
        return MPI_SUCCESS;
    pthread_mutex_lock(&lock);
    LIST_REMOVE(channel, link);
    pthread_mutex_unlock(&lock);
    release(channel);
    return MPI_SUCCESS;
}

static void prepare(void)
{
    prepared =
        PM_MPI(Type_contiguous)(sizeof(struct pm_tally), pm_mpi.byte, &tally_type) == MPI_SUCCESS &&
        PM_MPI(Type_commit)(&tally_type) == MPI_SUCCESS &&
        PM_MPI(Op_create)(merge_tallies, true, &tally_op) == MPI_SUCCESS &&
        PM_MPI(Comm_create_keyval)(copy_nothing, forget, &keyval, NULL) == MPI_SUCCESS;
}

void pm_channels_close(void)
{
    if (!atomic_exchange(&prepared, false))
        return;
    while (!LIST_EMPTY(&channels)) {
        struct pm_channel *channel = LIST_FIRST(&channels);
        LIST_REMOVE(channel, link);
        release(channel);
    }
    PM_MPI(Comm_free_keyval)(&keyval);
    PM_MPI(Op_free)(&tally_op);
    PM_MPI(Type_free)(&tally_type);
}

/* How many members of `group` are measured on this node, and the lowest of them. */
static int count_present(MPI_Group group, int64_t deadline, int *lowest)
{
    const struct pm_page *const *pages;
    int page_count = pm_node_pages(&pages), present = 0;
    MPI_Group world;

    if (pm_world_group(&world) != MPI_SUCCESS)
        return 0;
    for (int i = 0; i < page_count; i++) {
        int member = MPI_UNDEFINED;
        /* That rank may still be on its way out of MPI_Init. */
        while (pages[i]->phase == PM_STARTING && !pages[i]->failed &&
               pm_clock_ns(CLOCK_MONOTONIC) < deadline)
            sched_yield();
        if (pages[i]->phase == PM_RUNNING || pages[i]->phase == PM_FINISHED)
            PM_MPI(Group_translate_ranks)(world, 1, &pages[i]->rank, group, &member);
        if (member != MPI_UNDEFINED && (present++ == 0 || member < *lowest))
            *lowest = member;
    }
    PM_MPI(Group_free)(&world);
    return present;
}

static int call_roll(MPI_Comm comm, struct pm_tally *answers, MPI_Request *request)
{
    return PM_MPI(Iallreduce)(MPI_IN_PLACE, answers, 1, tally_type, tally_op, comm, request);
}

static int await(int started, MPI_Request *request)
{
    int code = started, done = false;

    for (int64_t deadline = pm_deadline(); code == MPI_SUCCESS && !done;) {
        code = PM_MPI(Test)(request, &done, MPI_STATUS_IGNORE);
        if (!done && pm_clock_ns(CLOCK_MONOTONIC) > deadline)
            break;
    }
    return code != MPI_SUCCESS ? POPMETER_ERR_MPI : done ? POPMETER_OK : POPMETER_ERR_ABSENT;
}

/* Nothing says whether the ranks on other nodes are monitored, so wait for them only so long. A
 * late one can still complete the first roll call, and the second tells it that others have given
 * up. All start both, which keeps the communicator's collectives in step. An MPI_Comm_idup cannot
 * serve: while one is pending, Open MPI makes no other communicator. */
static int await_other_nodes(struct pm_channel *channel, MPI_Comm comm)
{
    struct pm_tally *given_up = &channel->roll_calls[1];
    MPI_Request first, second;
    int code = await(call_roll(comm, &channel->roll_calls[0], &first), &first);

    given_up->sum.useful.ranks = code != POPMETER_OK;
    int started = call_roll(comm, given_up, &second);
    if (code == POPMETER_OK)
        code = await(started, &second);
    if (code == POPMETER_OK && given_up->sum.useful.ranks > 0)
        code = POPMETER_ERR_ABSENT;
    channel->abandoned = code != POPMETER_OK;
    return code;
}

static int connect_nodes(struct pm_channel *channel, MPI_Comm comm, MPI_Group group, int node)
{
    int code = await_other_nodes(channel, comm);

    if (code != POPMETER_OK)
        return code;
    if (PM_MPI(Comm_create)(comm, group, &channel->all) != MPI_SUCCESS ||
        PM_MPI(Comm_split)(channel->all, node, 0, &channel->node) != MPI_SUCCESS)
        return POPMETER_ERR_MPI;
    PM_MPI(Comm_rank)(channel->node, &channel->node_rank);
    return POPMETER_OK;
}

static int connect_members(struct pm_channel *channel, MPI_Comm comm)
{
    int inter = true, size, lowest = 0, code = POPMETER_ERR_ABSENT;
    MPI_Group group;

    if (PM_MPI(Comm_test_inter)(comm, &inter) != MPI_SUCCESS || inter)
        return POPMETER_ERR_ARGUMENT;
    if (PM_MPI(Comm_rank)(comm, &channel->rank) != MPI_SUCCESS ||
        PM_MPI(Comm_size)(comm, &size) != MPI_SUCCESS ||
        PM_MPI(Comm_group)(comm, &group) != MPI_SUCCESS)
        return POPMETER_ERR_MPI;
    if (count_present(group, pm_deadline(), &lowest) == size)
        code = PM_MPI(Comm_create)(comm, group, &channel->all) ? POPMETER_ERR_MPI : POPMETER_OK;
    else if (pm_node_is_complete())
        code = connect_nodes(channel, comm, group, lowest);
    PM_MPI(Group_free)(&group);
    if (code == POPMETER_ERR_ABSENT)
        pm_warn("popmeter_collect gives no metrics: %s",
                channel->abandoned ? "a rank did not join it within POPMETER_DEADLINE"
                                   : "a rank on this node runs without the monitor");
    return code;
}

static struct pm_channel *create(MPI_Comm comm)
{
    struct pm_channel *channel = calloc(1, sizeof *channel);
    MPI_Errhandler handler;

    if (!channel || PM_MPI(Comm_get_errhandler)(comm, &handler) != MPI_SUCCESS) {
        free(channel);
        return NULL;
    }
    /* Running out of communicators must not end the job. */
    PM_MPI(Comm_set_errhandler)(comm, pm_mpi.errors_return);
    channel->all = channel->node = pm_mpi.comm_null;
    channel->code = connect_members(channel, comm);
    if (channel->code == POPMETER_OK)
        PM_MPI(Comm_set_errhandler)(channel->all, pm_mpi.errors_return);
    PM_MPI(Comm_set_attr)(comm, keyval, channel);
    PM_MPI(Comm_set_errhandler)(comm, handler);
    PM_MPI(Errhandler_free)(&handler);

    pthread_mutex_lock(&lock);
    LIST_INSERT_HEAD(&channels, channel, link);
    pthread_mutex_unlock(&lock);
    return channel;
}

static MPI_Comm communicator(intptr_t handle, int flags)
{
    if (!(flags & (POPMETER_C_COMM | POPMETER_FORTRAN_COMM)))
        return pm_mpi.world;
    /* Where handles are integers in C too, they are the same ones. */
    if (flags & POPMETER_FORTRAN_COMM && sizeof(MPI_Comm) > sizeof(int)) {
        static void *_Atomic found;
        MPI_Comm (*convert)(int handle) = found;

        if (!convert && !(convert = pm_mpi_symbol("PMPI_Comm_f2c")))
            convert = pm_mpi_symbol("PMPI_Comm_fromint");
        found = convert;
        handle = (intptr_t)convert((int)handle);
    }
    return handle ? (MPI_Comm)handle : pm_mpi.comm_null;
}

int pm_channel_open(intptr_t handle, int flags, const struct pm_channel **channel)
{
    MPI_Comm comm = communicator(handle, flags);
    int found;

    if (comm == pm_mpi.comm_null)
        return POPMETER_ERR_ARGUMENT;
    if (!prepared)
        pthread_once(&once, prepare);
    if (!prepared || PM_MPI(Comm_get_attr)(comm, keyval, channel, &found) != MPI_SUCCESS ||
        (!found && !(*channel = create(comm))))
        return POPMETER_ERR_MPI;
    return (*channel)->code;
}

int pm_channel_rank(const struct pm_channel *channel)
{
    return channel->rank;
}

static int merge_over(MPI_Comm comm, struct pm_tally *tally)
{
    int code = PM_MPI(Allreduce)(MPI_IN_PLACE, tally, 1, tally_type, tally_op, comm);
    return code == MPI_SUCCESS ? POPMETER_OK : POPMETER_ERR_MPI;
}

int pm_channel_merge(const struct pm_channel *channel, struct pm_tally *tally)
{
    bool one_node = channel->node == pm_mpi.comm_null;
    int code = merge_over(one_node ? channel->all : channel->node, tally);

    pm_tally_close_node(tally);
    if (one_node || code != POPMETER_OK)
        return code;
    if (channel->node_rank != 0) /* one rank speaks for the node */
        *tally = (struct pm_tally){0};
    return merge_over(channel->all, tally);
}
