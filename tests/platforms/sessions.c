/* A program of MPI 4 that has sessions in place of MPI_Init. Rank 0 works a fifth as long as the
 * others, and each sends to the next in a communicator of the reverse order. Usage: sessions CASE
 */
#include <mpi.h>

#include "cases.h"
#include "work.h"

enum { STEPS = 30 };

static MPI_Session open_session(void)
{
    MPI_Session session;

    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    return session;
}

static MPI_Comm communicator(MPI_Session session, const char *processes)
{
    MPI_Group group;
    MPI_Comm comm;

    MPI_Group_from_session_pset(session, processes, &group);
    MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
    return comm;
}

static void compute(MPI_Comm all, void (*midway)(void))
{
    double started = now();
    int rank, size, sent = 0, got;
    MPI_Comm reversed;

    MPI_Comm_rank(all, &rank);
    MPI_Comm_size(all, &size);
    MPI_Comm_split(all, 0, -rank, &reversed);
    for (int step = 0; step < STEPS; step++) {
        work(rank ? 20 : 4);
        MPI_Sendrecv(&sent, 1, MPI_INT, (size - rank) % size, 0, &got, 1, MPI_INT, MPI_ANY_SOURCE,
                     0, reversed, MPI_STATUS_IGNORE);
        MPI_Barrier(all);
        if (midway && step == STEPS / 2)
            midway();
    }
    MPI_Comm_free(&reversed);
    print_truth(rank, started);
}

static void in_a_session(void (*midway)(void))
{
    MPI_Session session = open_session();
    MPI_Comm all = communicator(session, "mpi://WORLD");

    compute(all, midway);
    MPI_Comm_free(&all);
    MPI_Session_finalize(&session);
}

static void open_and_close(void)
{
    MPI_Session session = open_session();

    MPI_Session_finalize(&session);
}

static void one_session(void)
{
    in_a_session(NULL);
}

static void another_session_midway(void)
{
    in_a_session(open_and_close);
}

static void session_before_init(void)
{
    MPI_Session session = open_session();

    MPI_Init(NULL, NULL);
    compute(MPI_COMM_WORLD, NULL);
    MPI_Session_finalize(&session);
    MPI_Finalize();
}

static void session_after_init(void)
{
    MPI_Init(NULL, NULL);
    compute(MPI_COMM_WORLD, open_and_close);
    MPI_Finalize();
}

static void each_alone(void)
{
    MPI_Session session = open_session();
    MPI_Comm own = communicator(session, "mpi://SELF");

    puts("alone");
    MPI_Comm_free(&own);
    MPI_Session_finalize(&session);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(one_session),         CASE(another_session_midway),
        CASE(session_before_init), CASE(session_after_init),
        CASE(each_alone),          {0}};

    run_case(cases, argc > 1 ? argv[1] : "one_session");
    return 0;
}
