/* Usage: random SEED STEPS. Makes a random valid sequence of calls on three ranks or fewer.
 *
 * Prints a checksum of all that it received, and its own tally of calls and bytes. Communicators,
 * datatypes and requests are freed and made again all the time, so that their handles recur.
 * Arguments that MPI ignores are poison. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROOM = 4096, RANKS = 3 };
#define POISON ((void *)8)
#ifdef OPEN_MPI
#define BAD_TYPE ((MPI_Datatype)POISON)
#elif defined(MPI_ABI) /* MPICH translates a handle even where it is ignored */
#define BAD_TYPE MPI_DATATYPE_NULL
#else
#define BAD_TYPE ((MPI_Datatype)0x7fffffff)
#endif

static struct tally {
    const char *name;
    long count, bytes;
} tallies[128];
static unsigned long long state, checksum;
static int out[ROOM], in[ROOM], rank, size, world_rank;
static MPI_Comm comm;
static MPI_Datatype type;
static long bytes; /* of one `type` */

static void note(const char *name, long moved)
{
    struct tally *tally = tallies;
    while (tally->name && strcmp(tally->name, name) != 0)
        tally++;
    *tally = (struct tally){name, tally->count + 1, tally->bytes + moved};
}

#define CALL(name, moved, ...) (note(#name, moved), checksum += name(__VA_ARGS__))
#define AND_WAIT(name, moved, ...)                                                                 \
    do {                                                                                           \
        MPI_Request request;                                                                       \
        CALL(name, moved, __VA_ARGS__, &request);                                                  \
        CALL(MPI_Wait, 0, &request, MPI_STATUS_IGNORE);                                            \
    } while (0)

/* The same on all ranks. */
static int pick(int limit)
{
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return (int)(state >> 33) % limit;
}

static void new_type(int n)
{
    if (type != MPI_INT)
        MPI_Type_free(&type);
    type = MPI_INT;
    bytes = sizeof(int);
    if (n % 3) {
        MPI_Type_contiguous(n + 1, MPI_INT, &type);
        MPI_Type_commit(&type);
        bytes *= n + 1;
    }
}

static void new_comm(int n)
{
    int colors = 1 + pick(2);

    if (comm != MPI_COMM_WORLD)
        CALL(MPI_Comm_free, 0, &comm);
    comm = MPI_COMM_WORLD;
    if (n % 3)
        CALL(MPI_Comm_split, 0, MPI_COMM_WORLD, world_rank % colors, -world_rank, &comm);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
}

static void ring(int n)
{
    int to = (rank + 1) % size, from = (rank + size - 1) % size, done = 0;
    MPI_Request request;

    CALL(MPI_Sendrecv, n * bytes, out, n, type, to, 0, in, n, type, from, 0, comm,
         MPI_STATUS_IGNORE);
    CALL(MPI_Irecv, 0, in, n, type, from, 1, comm, &request);
    CALL(MPI_Ssend, n * bytes, out, n, type, to, 1, comm);
    CALL(MPI_Wait, 0, &request, MPI_STATUS_IGNORE);
    CALL(MPI_Send, 0, out, n, type, MPI_PROC_NULL, 0, comm);
    CALL(MPI_Test, 0, &request, &done, MPI_STATUS_IGNORE);
}

static void persistent(int n)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];
    int sends = pick(2);

    CALL(MPI_Recv_init, 0, in, n, type, (rank + size - 1) % size, 2, comm, &requests[!sends]);
    CALL(MPI_Send_init, 0, out, n, type, (rank + 1) % size, 2, comm, &requests[sends]);
    CALL(MPI_Startall, n * bytes, 2, requests);
    CALL(MPI_Waitall, 0, 2, requests, statuses);
    CALL(MPI_Start, 0, &requests[!sends]);
    CALL(MPI_Start, n * bytes, &requests[sends]);
    CALL(MPI_Waitall, 0, 2, requests, statuses);
    CALL(MPI_Request_free, 0, &requests[sends]);
    CALL(MPI_Request_free, 0, &requests[!sends]);
}

static void rooted(int n)
{
    int root = pick(6) % size, counts[RANKS] = {n, n + 1, n + 2}, places[RANKS] = {0, 20, 40};
    long all = n * size + size * (size - 1) / 2;

    CALL(MPI_Bcast, n * bytes, in, n, type, root, comm);
    AND_WAIT(MPI_Ireduce, n * 4L, out, in, n, MPI_INT, MPI_SUM, root, comm);
    if (rank == root) {
        CALL(MPI_Gather, n * bytes, MPI_IN_PLACE, -1, BAD_TYPE, in, n, type, root, comm);
        CALL(MPI_Gatherv, counts[rank] * bytes, MPI_IN_PLACE, -1, BAD_TYPE, in, counts, places,
             type, root, comm);
        CALL(MPI_Scatterv, all * bytes, out, counts, places, type, MPI_IN_PLACE, -1, BAD_TYPE, root,
             comm);
    } else {
        CALL(MPI_Gather, n * bytes, out, n, type, NULL, -1, BAD_TYPE, root, comm);
        CALL(MPI_Gatherv, counts[rank] * bytes, out, counts[rank], type, NULL, POISON, POISON,
             BAD_TYPE, root, comm);
        CALL(MPI_Scatterv, 0, NULL, POISON, POISON, BAD_TYPE, in, counts[rank], type, root, comm);
    }
}

static void symmetric(int n)
{
    int counts[RANKS] = {n, n, n}, places[RANKS] = {0, 20, 40}, offsets[RANKS] = {0, 800, 1600};
    MPI_Datatype types[RANKS] = {type, type, type};

    CALL(MPI_Barrier, 0, comm);
    CALL(MPI_Allreduce, n * 4L, out, in, n, MPI_INT, MPI_MAX, comm);
    CALL(MPI_Scan, n * 4L, out, in, n, MPI_INT, MPI_MAX, comm);
    CALL(MPI_Reduce_scatter, n * 4L * size, out, in, counts, MPI_INT, MPI_MAX, comm);
    CALL(MPI_Allgather, n * bytes, MPI_IN_PLACE, -1, BAD_TYPE, in, n, type, comm);
    AND_WAIT(MPI_Ialltoall, n * bytes * size, out, n, type, in, n, type, comm);
    CALL(MPI_Alltoallv, n * bytes * size, MPI_IN_PLACE, POISON, POISON, BAD_TYPE, in, counts,
         places, type, comm);
    CALL(MPI_Alltoallw, n * bytes * size, out, counts, offsets, types, in, counts, offsets, types,
         comm);
}

static void neighbors(int n)
{
    int periodic = 1;
    MPI_Comm circle;

    CALL(MPI_Cart_create, 0, comm, 1, &size, &periodic, 0, &circle);
    CALL(MPI_Neighbor_allgather, n * bytes, out, n, type, in, n, type, circle);
    CALL(MPI_Neighbor_alltoall, 2 * n * bytes, out, n, type, in, n, type, circle);
    CALL(MPI_Comm_free, 0, &circle);
}

static void one_sided(int n)
{
    int to = (rank + 1) % size, *base, old;
    MPI_Win window;

    CALL(MPI_Win_allocate, 0, sizeof in, sizeof(int), MPI_INFO_NULL, comm, &base, &window);
    memset(base, 0, sizeof in);
    CALL(MPI_Win_fence, 0, 0, window);
    CALL(MPI_Put, n * bytes, out, n, type, to, 0, n, type, window);
    CALL(MPI_Win_fence, 0, 0, window);
    CALL(MPI_Get_accumulate, n * 4L, NULL, 0, MPI_DATATYPE_NULL, in, n, MPI_INT, to, 0, n, MPI_INT,
         MPI_NO_OP, window);
    CALL(MPI_Fetch_and_op, 4, out, &old, MPI_INT, to, 1000, MPI_SUM, window);
    CALL(MPI_Win_fence, 0, 0, window);
    CALL(MPI_Win_free, 0, &window);
}

static void file_io(int n)
{
    MPI_File file;

    CALL(MPI_File_open, 0, MPI_COMM_WORLD, "data",
         MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
    CALL(MPI_File_write_at_all, n * bytes, file, world_rank * 1000L, out, n, type,
         MPI_STATUS_IGNORE);
    /* Another rank may be writing this one's part. */
    CALL(MPI_Barrier, 0, MPI_COMM_WORLD);
    CALL(MPI_File_read_at, n * bytes, file, world_rank * 1000L, in, n, type, MPI_STATUS_IGNORE);
    CALL(MPI_File_close, 0, &file);
    CALL(MPI_Barrier, 0, MPI_COMM_WORLD);
}

static void rejected(int n)
{
    int status, class;

    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    note("MPI_Send", 0);
    status = MPI_Send(out, n, MPI_DATATYPE_NULL, 0, 0, comm);
    MPI_Error_class(status, &class);
    note("MPI_Bcast", 0);
    MPI_Error_class(MPI_Bcast(in, n, type, 99, comm), &status);
    checksum += 100ULL * class + status;
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_ARE_FATAL);
}

#if MPI_VERSION >= 4
static void fourth_version(int n)
{
    MPI_Count counts[RANKS] = {n, n, n};
    MPI_Aint places[RANKS] = {0, 20, 40};
    MPI_Request requests[2];
    MPI_Status statuses[2];

    CALL(MPI_Alltoallv_c, n * bytes * size, out, counts, places, type, in, counts, places, type,
         comm);
    CALL(MPI_Allreduce_init, 0, out, in, n, MPI_INT, MPI_SUM, comm, MPI_INFO_NULL, requests);
    CALL(MPI_Start, n * 4L, requests);
    CALL(MPI_Wait, 0, requests, statuses);
    CALL(MPI_Request_free, 0, requests);
    CALL(MPI_Psend_init, 0, out, 2, n, MPI_INT, (rank + 1) % size, 3, comm, MPI_INFO_NULL,
         &requests[0]);
    CALL(MPI_Precv_init, 0, in, 2, n, MPI_INT, (rank + size - 1) % size, 3, comm, MPI_INFO_NULL,
         &requests[1]);
    CALL(MPI_Startall, 8L * n, 2, requests);
    CALL(MPI_Pready_range, 0, 0, 1, requests[0]);
    CALL(MPI_Waitall, 0, 2, requests, statuses);
    CALL(MPI_Request_free, 0, &requests[0]);
    CALL(MPI_Request_free, 0, &requests[1]);
}
#else
#define fourth_version ring
#endif

int main(int argc, char **argv)
{
    static void (*const steps[])(int) = {new_type,   new_type, new_comm,      new_comm,  ring,
                                         persistent, rooted,   symmetric,     neighbors, one_sided,
                                         file_io,    rejected, fourth_version};
    char name[32];

    state = strtoull(argv[1], NULL, 10);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    comm = MPI_COMM_WORLD;
    type = MPI_INT;
    new_comm(0);
    new_type(0);
    for (long step = strtol(argv[2], NULL, 10); step > 0; step--) {
        for (int i = 0; i < ROOM; i++)
            out[i] = (int)step * 7 + world_rank;
        int n = 1 + pick(8);
        steps[pick(sizeof steps / sizeof *steps)](n);
        for (int i = 0; i < ROOM; i++)
            checksum = checksum * 31 + in[i];
    }
    new_comm(0);
    new_type(0);
    MPI_Finalize();

    snprintf(name, sizeof name, "tally-%d", world_rank);
    FILE *file = fopen(name, "w");
    for (struct tally *tally = tallies; file && tally->name; tally++)
        fprintf(file, "%s %ld %ld\n", tally->name, tally->count, tally->bytes);
    printf("%d %llx\n", world_rank, checksum);
    return !file || fclose(file);
}
