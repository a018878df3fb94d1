/* Usage: partners CASE. Calls whose figures the test knows. */
#include <mpi.h>
#include <signal.h>

#include "cases.h"

static int rank, size, data[1000], got[1000];

/* On three ranks: 0 and 1 face 2, and rank 0 is the root. */
static void inter(void)
{
    int root = rank == 0 ? MPI_ROOT : rank == 1 ? MPI_PROC_NULL : 0;
    MPI_Comm half, across;

    MPI_Comm_split(MPI_COMM_WORLD, rank / 2, rank, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, rank < 2 ? 2 : 0, 0, &across);
    MPI_Bcast(data, 10, MPI_INT, root, across);
    MPI_Gather(data, 3, rank == 2 ? MPI_INT : MPI_DATATYPE_NULL, got, 3, MPI_INT, root, across);
    MPI_Scatter(data, 5, MPI_INT, got, 5, MPI_INT, root, across);
    MPI_Alltoall(data, 1, MPI_INT, got, 1, MPI_INT, across);
    if (rank == 2)
        MPI_Send(data, 100, MPI_INT, 1, 0, across);
    if (rank == 1)
        MPI_Recv(got, 100, MPI_INT, 0, 0, across, MPI_STATUS_IGNORE);
    MPI_Comm_free(&across);
    MPI_Comm_free(&half);
}

/* To the next rank of a reversed communicator, which is the one before in the world. */
static void peers(void)
{
    for (int round = 0; round < 5; round++) {
        MPI_Comm reversed;
        int own = size - 1 - rank;
        MPI_Comm_split(MPI_COMM_WORLD, 0, own, &reversed);
        MPI_Sendrecv(data, 100, MPI_INT, (own + 1) % size, 0, got, 100, MPI_INT,
                     (own + size - 1) % size, 0, reversed, MPI_STATUS_IGNORE);
        MPI_Comm_free(&reversed);
    }
}

/* One site, and handles that come back meaning another size and another partner. */
static void reused(void)
{
    for (int round = 1; round <= 6; round++) {
        int own = round % 2 ? rank : size - 1 - rank;
        MPI_Datatype type;
        MPI_Comm comm;
        MPI_Type_contiguous(round, MPI_INT, &type);
        MPI_Type_commit(&type);
        MPI_Comm_split(MPI_COMM_WORLD, 0, own, &comm);
        for (int i = 0; i < 4; i++)
            if (own == 1)
                MPI_Send(data, 1, type, 0, 0, comm);
            else if (own == 0)
                MPI_Recv(got, 1, type, 1, 0, comm, MPI_STATUS_IGNORE);
        MPI_Type_free(&type);
        MPI_Comm_free(&comm);
    }
}

/* Sites whose counts run from -1, which fails, to 8. */
static void resized(void)
{
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    for (int i = 0; i < 1000; i++) {
        int count = i % 10 - 1, other = 1 - rank;
        MPI_Sendrecv(data, count, MPI_INT, other, 0, got, 8, MPI_INT, other, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        MPI_Send(data, count, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
        if (count >= 0) /* MPICH does not check this one */
            MPI_Allreduce(data, got, count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
}

/* One site whose count changes now and then, and no end. */
static void killed(void)
{
    for (int i = 0; i < 1000; i++)
        MPI_Sendrecv(data, 1 + i / 400, MPI_INT, 0, 0, got, 3, MPI_INT, 0, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
    raise(SIGKILL);
}

#define TIMES_8(x) x x x x x x x x

/* More sites than a page has room for. */
static void sites(void)
{
    TIMES_8(TIMES_8(TIMES_8(MPI_Barrier(MPI_COMM_SELF); MPI_Barrier(MPI_COMM_SELF);
                            MPI_Barrier(MPI_COMM_SELF);)))
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {CASE(inter),  CASE(peers), CASE(reused), CASE(resized),
                                             CASE(killed), CASE(sites), {0}};

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    run_case(cases, argv[1]);
    MPI_Finalize();
    return 0;
}
