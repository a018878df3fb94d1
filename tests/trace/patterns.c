/* Programs for the trace's tests. Usage: patterns NAME [COUNT].
 *
 * In the matching patterns every message has a size of its own, and its receiver prints
 * "got FROM TO BYTES", so the trace can be held to what MPI really delivered. In the
 * timed ones each rank prints its useful time of each step. */
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "work.h"

enum { ROOM = 1 << 20 };

static int rank, size, count = 10;
static char data[ROOM], inbox[8][4096];

/* The message carries its sender's world rank. */
static void give(int bytes, int to, int tag, MPI_Comm comm)
{
    MPI_Send(data, bytes, MPI_BYTE, to, tag, comm);
}

static void got(const char *message, const MPI_Status *status)
{
    int bytes;
    MPI_Get_count(status, MPI_BYTE, &bytes);
    printf("got %d %d %d\n", message[0], rank, bytes);
}

static void receive(int from, int tag, MPI_Comm comm)
{
    char message[4096];
    MPI_Status status;
    MPI_Recv(message, sizeof message, MPI_BYTE, from, tag, comm, &status);
    got(message, &status);
}

static void post(int box, int from, int tag, MPI_Request *request)
{
    MPI_Irecv(inbox[box], sizeof inbox[box], MPI_BYTE, from, tag, MPI_COMM_WORLD, request);
}

static void await(int box, MPI_Request *request)
{
    MPI_Status status;
    MPI_Wait(request, &status);
    got(inbox[box], &status);
}

static void wildcards(void)
{
    MPI_Request r[3];
    MPI_Status status;
    MPI_Message message;
    int flag = 0, index;

    if (rank == 1) {
        for (int bytes = 1; bytes <= 11; bytes++)
            give(bytes, 0, 5, MPI_COMM_WORLD);
    }
    if (rank != 0)
        return;
    /* A cancelled receive takes no message. */
    post(0, 1, 6, &r[0]);
    MPI_Cancel(&r[0]);
    MPI_Wait(&r[0], MPI_STATUS_IGNORE);
    /* The order of posting decides, not that of completion. */
    post(0, MPI_ANY_SOURCE, MPI_ANY_TAG, &r[0]);
    post(1, 1, 5, &r[1]);
    receive(1, 5, MPI_COMM_WORLD);
    await(1, &r[1]);
    await(0, &r[0]);
    /* The program need not ask who sent. */
    post(0, MPI_ANY_SOURCE, 5, &r[0]);
    post(1, 1, MPI_ANY_TAG, &r[1]);
    MPI_Waitall(2, r, MPI_STATUSES_IGNORE);
    MPI_Recv(inbox[0], 99, MPI_BYTE, MPI_ANY_SOURCE, 5, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    printf("got 1 0 4\ngot 1 0 5\ngot 1 0 6\n");
    /* A probed message is taken before later receives. */
    MPI_Mprobe(MPI_ANY_SOURCE, 5, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Probe(1, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    receive(1, 5, MPI_COMM_WORLD);
    MPI_Imrecv(inbox[0], 99, MPI_BYTE, &message, &r[0]);
    await(0, &r[0]);
    /* A message that is too long is taken all the same. */
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    if (MPI_Recv(inbox[0], 1, MPI_BYTE, 1, 5, MPI_COMM_WORLD, MPI_STATUS_IGNORE) != MPI_SUCCESS)
        printf("got 1 0 9\n");
    r[0] = r[1] = MPI_REQUEST_NULL;
    post(2, MPI_ANY_SOURCE, 5, &r[2]);
    while (!flag)
        MPI_Testany(3, r, &index, &flag, &status);
    got(inbox[2], &status);
    post(2, MPI_ANY_SOURCE, 5, &r[2]);
    MPI_Waitsome(3, r, &flag, &index, &status);
    got(inbox[2], &status);
}

static void persistent(void)
{
    MPI_Request r[4];
    MPI_Status statuses[4];

    MPI_Recv_init(inbox[0], 99, MPI_BYTE, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &r[0]);
    MPI_Send_init(data, 20 + rank, MPI_BYTE, (rank + 1) % size, 1, MPI_COMM_WORLD, &r[1]);
    for (int i = 0; i < 3; i++) {
        MPI_Startall(2, r);
        MPI_Isend(data, 1, MPI_BYTE, MPI_PROC_NULL, 1, MPI_COMM_WORLD, &r[2]);
        MPI_Iallreduce(MPI_IN_PLACE, inbox[1], 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD, &r[3]);
        MPI_Waitall(4, r, statuses);
        got(inbox[0], &statuses[0]);
    }
    MPI_Wait(&r[0], MPI_STATUS_IGNORE);
    MPI_Request_free(&r[0]);
    MPI_Request_free(&r[1]);
    MPI_Sendrecv(data, 30 + rank, MPI_BYTE, (rank + 1) % size, 2, inbox[0], 99, MPI_BYTE,
                 MPI_ANY_SOURCE, 2, MPI_COMM_WORLD, statuses);
    got(inbox[0], statuses);
}

/* Messages that differ only in their communicator, received in the other order. */
static void cross(MPI_Comm a, MPI_Comm b, int bytes)
{
    MPI_Request r[2];
    int me, members;

    MPI_Comm_rank(a, &me);
    MPI_Comm_size(a, &members);
    MPI_Isend(data, bytes, MPI_BYTE, (me + 1) % members, 0, a, &r[0]);
    MPI_Isend(data, bytes + 1, MPI_BYTE, (me + 1) % members, 0, b, &r[1]);
    receive(MPI_ANY_SOURCE, 0, b);
    receive((me + members - 1) % members, 0, a);
    MPI_Waitall(2, r, MPI_STATUSES_IGNORE);
}

static void communicators(void)
{
    MPI_Comm half, copy, inter, merged, grouped;
    MPI_Group group;
    MPI_Request request;

    for (int round = 0; round < 2; round++) { /* the second reuses the handles */
        int color = round ? rank / 2 : rank % 2;
        MPI_Comm_split(MPI_COMM_WORLD, color, -rank, &half);
        MPI_Comm_idup(half, &copy, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        cross(half, copy, 40 + 2 * round);
        MPI_Comm_group(half, &group);
        MPI_Comm_create_group(MPI_COMM_WORLD, group, 0, &grouped);
        cross(grouped, half, 50);
        MPI_Group_free(&group);
        MPI_Comm_free(&grouped);
        int leader = round ? 3 - 2 * color : 3 - color;
        MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, leader, 9, &inter);
        MPI_Intercomm_merge(inter, color, &merged);
        MPI_Comm_free(&copy);
        MPI_Comm_dup(inter, &copy);
        cross(inter, copy, 60);
        cross(merged, merged, 70);
        MPI_Comm_free(&merged);
        MPI_Comm_free(&inter);
        MPI_Comm_free(&copy);
        MPI_Comm_free(&half);
    }
    cross(MPI_COMM_SELF, MPI_COMM_SELF, 80);
}

static void *talk(void *argument)
{
    int tag = (int)(long)argument;
    MPI_Request request;

    for (int i = 0; i < count; i++) {
        post(tag, MPI_ANY_SOURCE, tag, &request);
        give(100 * tag + i + 1, 1 - rank, tag, MPI_COMM_WORLD);
        await(tag, &request);
    }
    return NULL;
}

static void *finish_request(void *request)
{
    await(7, request);
    return NULL;
}

static void threads(void)
{
    pthread_t helpers[2];
    MPI_Request request;

    post(7, MPI_ANY_SOURCE, 7, &request);
    for (long i = 0; i < 2; i++)
        pthread_create(&helpers[i], NULL, talk, (void *)(i + 1));
    talk(NULL);
    for (int i = 0; i < 2; i++)
        pthread_join(helpers[i], NULL);
    give(999, 1 - rank, 7, MPI_COMM_WORLD);
    pthread_create(&helpers[0], NULL, finish_request, &request);
    pthread_join(helpers[0], NULL);
}

static void step(double ms)
{
    double before = worked;
    work(ms);
    printf("step %d %.9f\n", rank, worked - before);
}

/* One rank works at a time, and the other waits in the way that `how` names. */
static void relay(const char *how)
{
    int ring[1] = {size}, periodic[1] = {1}, flag;
    MPI_Request request;
    MPI_Comm comm;
    MPI_Win window;

    MPI_Cart_create(MPI_COMM_WORLD, 1, ring, periodic, 0, &comm);
    if (!strcmp(how, "fence"))
        MPI_Win_allocate(8, 1, MPI_INFO_NULL, comm, inbox[0], &window);
    for (int i = 0; i < count; i++) {
        int worker = i % 2;
        if (rank == worker)
            step(10);
        if (!strcmp(how, "bcast")) {
            MPI_Bcast(inbox[0], 1, MPI_BYTE, worker, comm);
        } else if (!strcmp(how, "reduce")) {
            MPI_Reduce(data, inbox[0], 1, MPI_INT, MPI_MAX, !worker, comm);
        } else if (!strcmp(how, "neighbors")) {
            MPI_Neighbor_allgather(data, 1, MPI_BYTE, inbox[0], 1, MPI_BYTE, comm);
        } else if (!strcmp(how, "fence")) {
            MPI_Win_fence(0, window);
        } else if (!strcmp(how, "ssend") || !strcmp(how, "large")) {
            if (rank == worker)
                MPI_Recv(data, ROOM, MPI_BYTE, !worker, 0, comm, MPI_STATUS_IGNORE);
            else
                (*how == 's' ? MPI_Ssend : MPI_Send)(data, *how == 's' ? 1 : ROOM, MPI_BYTE, worker,
                                                     0, comm);
        } else if (rank == worker) {
            MPI_Send(data, 1, MPI_BYTE, !worker, 0, comm); /* the late sender */
        } else if (!strcmp(how, "poll")) {
            MPI_Irecv(inbox[0], 1, MPI_BYTE, worker, 0, comm, &request);
            do
                MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
            while (!flag);
        } else {
            MPI_Recv(inbox[0], 1, MPI_BYTE, worker, 0, comm, MPI_STATUS_IGNORE); /* waits */
        }
    }
    if (!strcmp(how, "fence"))
        MPI_Win_free(&window);
}

/* Two stages that work at the same time. */
static void stream(void)
{
    for (int i = 0; i < count; i++) {
        if (rank == 1)
            MPI_Recv(inbox[0], 1, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        step(10);
        if (rank == 0)
            give(1, 1, 0, MPI_COMM_WORLD);
    }
}

/* Many calls that never wait for another rank. */
static void many(void)
{
    MPI_Request request;

    for (int i = 0; i < count; i++) {
        MPI_Irecv(inbox[0], 8, MPI_BYTE, rank, i % 30000, MPI_COMM_WORLD, &request);
        give(8, rank, i % 30000, MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

static void limited(void)
{
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){300000, 300000});
    many();
}

static void forks(void)
{
    relay("recv");
    if (fork() == 0)
        _exit(0);
    wait(NULL);
    relay("recv");
}

static void killed(void)
{
    relay("recv");
    if (rank == 0)
        receive(1, 77, MPI_COMM_WORLD);
    work(300);
    raise(SIGKILL);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } patterns[] = {{"wildcards", wildcards}, {"persistent", persistent},
                    {"threads", threads},     {"communicators", communicators},
                    {"many", many},           {"forks", forks},
                    {"killed", killed},       {"stream", stream},
                    {"limited", limited},     {NULL, NULL}};
    int level = strcmp(argv[1], "threads") ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE, i = 0;

    MPI_Init_thread(&argc, &argv, level, &level);
    setvbuf(stdout, inbox[6], _IOLBF, sizeof inbox[6]);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    data[0] = (char)rank;
    count = argc > 2 ? (int)strtol(argv[2], NULL, 10) : count;
    while (patterns[i].name && strcmp(patterns[i].name, argv[1]) != 0)
        i++;
    if (patterns[i].name)
        patterns[i].run();
    else
        relay(argv[1]);
    MPI_Finalize();
    return 0;
}
