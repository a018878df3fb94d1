/* Programs with one fault each. Usage: faults PATTERN AMOUNT, where AMOUNT sets how bad it is.
 *
 * Every pattern runs for about 0.6 s. */
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "work.h"

enum { STEP_MS = 150, BUFFER_BYTES = 8 << 20, VALUES = 2000 };

static int rank, size;
static char sent[BUFFER_BYTES], received[BUFFER_BYTES];

static void compute(double steps)
{
    double end = now() + steps * STEP_MS * 1e-3;

    while (now() < end)
        continue;
}

static void meet(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
}

static void swap_with(int peer, int bytes)
{
    MPI_Sendrecv(sent, bytes, MPI_BYTE, peer, 0, received, bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
}

/* The last rank has a whole step of work, and the others `amount` of one. */
static void uneven(int step, double amount)
{
    (void)step;
    compute(rank == size - 1 ? 1 : amount);
    meet();
}

/* The last `amount` ranks are slow. */
static void slow_ranks(int step, double amount)
{
    (void)step;
    compute(rank >= size - amount ? 1 : 0.2);
    meet();
}

static void slow_even_ranks(int step, double amount)
{
    (void)step;
    compute(rank % 2 ? amount : 1);
    meet();
}

static void alternating(int step, double amount)
{
    compute(rank == step % size ? 1 : amount);
    meet();
}

/* A rank needs the token for `amount` of its work. */
static void chain(int step, double amount)
{
    compute(1 - amount);
    if (rank > 0)
        MPI_Recv(&step, 1, MPI_INT, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    compute(amount / size);
    MPI_Send(&step, 1, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD);
    if (rank == 0)
        MPI_Recv(&step, 1, MPI_INT, size - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* The same values go to the neighbour, `amount` of them in each message. */
static void pieces(int step, double amount)
{
    static MPI_Request requests[2 * VALUES];
    static MPI_Status statuses[2 * VALUES];
    int count = 0, bytes = (int)amount * 8;

    for (int at = 0; at < VALUES * 8; at += bytes) {
        MPI_Irecv(received + at, bytes, MPI_BYTE, rank ^ 1, step % 2, MPI_COMM_WORLD,
                  &requests[count++]);
        MPI_Isend(sent + at, bytes, MPI_BYTE, rank ^ 1, step % 2, MPI_COMM_WORLD,
                  &requests[count++]);
    }
    MPI_Waitall(count, requests, statuses);
}

/* Waits for the last rank by polling, with `amount` steps of work between two polls. */
static void polling(int step, double amount)
{
    MPI_Request request;

    (void)step;
    compute(rank == size - 1 ? 1 : 0.1);
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int done = 0; !done; MPI_Test(&request, &done, MPI_STATUS_IGNORE))
        if (amount > 0)
            compute(amount);
}

/* Writes in tiny pieces, after `amount` steps of work. */
static void writing(int step, double amount)
{
    static MPI_File file;

    if (step == 0)
        MPI_File_open(MPI_COMM_WORLD, "field", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL,
                      &file);
    compute(amount);
    for (int i = 0; i < VALUES / 4; i++)
        MPI_File_write_at(file, (i * size + rank) * 8, sent, 8, MPI_BYTE, MPI_STATUS_IGNORE);
}

/* Collective writes of large blocks. */
static void writing_together(int step, double amount)
{
    static MPI_File file;

    if (step == 0)
        MPI_File_open(MPI_COMM_WORLD, "all", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL,
                      &file);
    compute(amount);
    MPI_File_write_at_all(file, (MPI_Offset)rank * BUFFER_BYTES, sent, BUFFER_BYTES, MPI_BYTE,
                          MPI_STATUS_IGNORE);
}

static void barriers(int step, double amount)
{
    (void)step;
    compute(amount);
    for (int i = 0; i < VALUES; i++)
        meet();
}

/* Polls for a message that never comes, between pieces of work that are shorter than a poll. */
static void peeking(int step, double amount)
{
    compute(amount);
    for (int i = 0; i < VALUES; i++) {
        for (int probes = 0; probes < 20; probes++) {
            compute(1e-7);
            MPI_Iprobe(MPI_ANY_SOURCE, 9, MPI_COMM_WORLD, &step, MPI_STATUS_IGNORE);
        }
    }
}

static void exchanging(int step, double amount)
{
    int bytes = amount > 0 ? 1024 : BUFFER_BYTES / size;

    (void)step;
    compute(amount);
    MPI_Alltoall(sent, bytes, MPI_BYTE, received, bytes, MPI_BYTE, MPI_COMM_WORLD);
}

static void duplicating(int step, double amount)
{
    MPI_Comm copy;

    compute(amount);
    for (step = 0; step < VALUES; step++) {
        MPI_Comm_dup(MPI_COMM_WORLD, &copy);
        MPI_Comm_free(&copy);
    }
}

/* The first rank has more items than the others, in many short steps. */
static void uneven_items(int step, double amount)
{
    for (step = 0; step < 50; step++) {
        compute(0.01 * (rank ? amount : 1));
        swap_with(rank ^ 1, 64);
    }
}

static void reducing(int step, double amount)
{
    (void)step;
    compute(amount);
    MPI_Allreduce(sent, received, amount > 0 ? 1024 : BUFFER_BYTES / 8, MPI_DOUBLE, MPI_SUM,
                  MPI_COMM_WORLD);
}

static void swapping(int step, double amount)
{
    (void)step;
    compute(amount);
    swap_with(rank ^ 1, amount > 0 ? 8192 : BUFFER_BYTES);
}

/* Large messages between the ranks that differ in the bits of `amount`. */
static void partners(int step, double amount)
{
    (void)step;
    swap_with(rank ^ (int)amount, BUFFER_BYTES);
}

#ifdef _OPENMP
static void serial_for(double steps, double amount)
{
    compute(steps * amount);
#pragma omp parallel
    compute(steps * (1 - amount));
}

static void serial(int step, double amount)
{
    (void)step;
    serial_for(1, amount);
}

static void uneven_threads(int step, double amount)
{
    (void)step;
#pragma omp parallel for schedule(static)
    for (int i = 0; i < 2; i++)
        compute(i ? 1 : amount);
}

/* Serial code between many small parallel loops. */
static void serial_glue(int step, double amount)
{
    for (step = 0; step < 20; step++)
        serial_for(0.05, amount);
}

static void triangle(int step, double amount)
{
    (void)step;
#pragma omp parallel
    for (int row = 0; row < 20; row++) {
#pragma omp for schedule(static)
        for (int i = 0; i < 100; i++)
            compute(1e-3 * (amount + (1 - amount) * i * i / 1e4));
    }
}

static void dying(int step, double amount)
{
    serial(step, amount);
    raise(SIGKILL);
}
#endif

static const struct {
    const char *name;
    void (*step)(int step, double amount);
} patterns[] = {
    {"uneven", uneven},
    {"slow_ranks", slow_ranks},
    {"chain", chain},
    {"alternating", alternating},
    {"pieces", pieces},
    {"polling", polling},
    {"writing", writing},
    {"reducing", reducing},
    {"swapping", swapping},
    {"partners", partners},
    {"slow_even_ranks", slow_even_ranks},
    {"writing_together", writing_together},
    {"barriers", barriers},
    {"peeking", peeking},
    {"exchanging", exchanging},
    {"duplicating", duplicating},
    {"uneven_items", uneven_items},
#ifdef _OPENMP
    {"serial", serial},
    {"uneven_threads", uneven_threads},
    {"dying", dying},
    {"serial_glue", serial_glue},
    {"triangle", triangle},
#endif
};

int main(int argc, char **argv)
{
    int provided;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    double end = MPI_Wtime() + (argc > 3 ? strtod(argv[3], NULL) : 0.55);

    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++)
        for (int step = 0, more = !strcmp(argv[1], patterns[i].name); more; step++) {
            patterns[i].step(step, strtod(argv[2], NULL));
            more = step % 2 == 0 || MPI_Wtime() < end;
            MPI_Bcast(&more, 1, MPI_INT, 0, MPI_COMM_WORLD);
        }
    return MPI_Finalize();
}
