/* Programs that lose time outside MPI, or by the role of one rank. Usage: stalls CASE.
 *
 * Each rank prints what it has measured of itself between its MPI calls, and what the API says. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <mpi.h>
#include <popmeter.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cases.h"

enum { STEPS = 20, BLOCK_BYTES = 1 << 18 };

static int rank, size, step, schedstat;
static char block[BLOCK_BYTES];
static struct {
    double wall, cpu, queued, bytes;
} own;

static double seconds(clockid_t clock)
{
    struct timespec t;
    clock_gettime(clock, &t);
    return (double)t.tv_sec + (double)t.tv_nsec * 1e-9;
}

/* With -1 at the start of a stretch outside MPI, and with 1 at its end. The CPU clock is read
 * inside the other two, since reading it can cost the core. */
static void account(int sign)
{
    static double missing_before;
    static long sleeps_before;
    char text[80] = "";
    struct rusage usage;

    if (sign > 0)
        own.cpu += seconds(CLOCK_THREAD_CPUTIME_ID);
    own.wall += sign * seconds(CLOCK_MONOTONIC);
    if (pread(schedstat, text, sizeof text - 1, 0) > 0)
        own.queued += sign * strtod(strchr(text, ' '), NULL) * 1e-9;
    if (sign < 0)
        own.cpu -= seconds(CLOCK_THREAD_CPUTIME_ID);

    /* What a stretch without a sleep lacks, a hypervisor has taken. */
    getrusage(RUSAGE_THREAD, &usage);
    if (sign > 0 && usage.ru_nvcsw == sleeps_before)
        own.queued = own.wall - own.cpu - missing_before;
    if (sign > 0)
        missing_before = own.wall - own.cpu - own.queued;
    sleeps_before = usage.ru_nvcsw;
}

#define IN_MPI(call) (account(1), call, account(-1))
#define MEET() IN_MPI(MPI_Barrier(MPI_COMM_WORLD))

/* Takes that much CPU time, however long it has to wait for it. */
static void compute(double ms)
{
    double end = seconds(CLOCK_THREAD_CPUTIME_ID) + ms * 1e-3;

    while (seconds(CLOCK_THREAD_CPUTIME_ID) < end)
        for (volatile int i = 0; i < 10000; i++)
            continue;
}

static void write_for(double ms, size_t bytes, int sync)
{
    int file = open(rank ? "out.1" : "out.0", O_WRONLY | O_CREAT, 0600);
    double end = seconds(CLOCK_MONOTONIC) + ms * 1e-3;

    popmeter_region_begin(popmeter_region("output"));
    for (; seconds(CLOCK_MONOTONIC) < end; own.bytes += (double)bytes)
        if (pwrite(file, block, bytes, 0) < 0 || (sync && fsync(file) < 0))
            abort();
    close(file);
    popmeter_region_end(popmeter_region("output"));
}

static void *compute_beside(void *ms)
{
    compute(*(double *)ms);
    return NULL;
}

static void compute_in_threads(int others, int too, double ms)
{
    pthread_t threads[4];

    for (int i = 0; i < others; i++)
        pthread_create(&threads[i], NULL, compute_beside, &ms);
    compute(too ? ms : 0);
    for (int i = 0; i < others; i++)
        pthread_join(threads[i], NULL);
}

/* Starts another program on this rank's core, which ends with the rank. It keeps no descriptor,
 * since the launcher would wait for that. */
static void start_neighbour(void)
{
    pid_t owner = getpid();

    if (fork() == 0) {
        if (fork() == 0)
            for (alarm(30), close_range(0, ~0U, 0); kill(owner, 0) == 0;)
                compute(10);
        _exit(0);
    }
    wait(NULL);
}

static void healthy(void)
{
    compute(30);
    write_for(0.1, 100, 0);
}

static void one_helper(void)
{
    compute_in_threads(1, 0, 40);
}

static void page_faults(void)
{
    for (int i = 0; i < 5; i++) {
        char *memory = mmap(NULL, 1 << 22, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        for (int at = 0; at < 1 << 22; at += 4096)
            memory[at] = 1;
        munmap(memory, 1 << 22);
    }
    compute(20);
}

__attribute__((noinline)) static void wait_for_licence(void)
{
    usleep(30000); /* the sleep */
    compute(0);
}

static void sleeps(void)
{
    compute(5);
    popmeter_region_begin(popmeter_region("licence"));
    wait_for_licence();
    popmeter_region_end(popmeter_region("licence"));
}

/* Short sleeps, beside as short waits in MPI. */
static void naps(void)
{
    for (int i = 0; i < 30; i++) {
        compute(0.1 + 0.2 * rank);
        usleep(600);
        MEET();
    }
}

static void one_sleeps_and_logs(void)
{
    compute(10);
    if (rank == 1 && printf("step %d\n", step) > 0 && fflush(stdout) == 0)
        usleep(25000);
}

static void all_sync(void)
{
    compute(5);
    write_for(30, BLOCK_BYTES, 1);
}

static void all_write_to_cache(void)
{
    compute(5);
    write_for(40, BLOCK_BYTES / 8, 0);
}

static void root_syncs(void)
{
    compute(5);
    if (rank == 0)
        write_for(30, BLOCK_BYTES, 1);
}

static void root_prints(void)
{
    FILE *file = rank == 0 ? fopen("table", "w") : NULL;

    compute(5);
    for (double end = seconds(CLOCK_MONOTONIC) + 0.03; file && seconds(CLOCK_MONOTONIC) < end;)
        own.bytes += fprintf(file, "%.12e %.12e\n", end, end / 3);
    if (file)
        fclose(file);
}

static void write_in_turns(void)
{
    compute(3);
    for (int turn = 0; turn < size; turn++, MEET())
        if (turn == rank)
            write_for(20, BLOCK_BYTES, 1);
}

static void sync_in_mpi(void)
{
    static MPI_File file;

    if (step == 0)
        IN_MPI(MPI_File_open(MPI_COMM_SELF, rank ? "out.1" : "out.0",
                             MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file));
    for (double end = seconds(CLOCK_MONOTONIC) + 0.03; seconds(CLOCK_MONOTONIC) < end;) {
        compute(0.3);
        IN_MPI(MPI_File_write_at(file, 0, block, BLOCK_BYTES, MPI_BYTE, MPI_STATUS_IGNORE));
        IN_MPI(MPI_File_sync(file));
        own.bytes += BLOCK_BYTES;
    }
}

static void neighbours(void)
{
    compute(20);
}

static void one_neighbour(void)
{
    for (int i = 0; i < 40; i++, MEET())
        compute(0.5);
}

static void four_threads(void)
{
    compute_in_threads(3, 1, 10);
}

static void pool(void)
{
    compute_in_threads(4, 0, 10);
}

static void alone_at(int when)
{
    compute(10);
    if (step == when && rank == when % size)
        compute(700);
}

static void serial_start(void)
{
    alone_at(0);
}

static void serial_middle(void)
{
    alone_at(STEPS / 2 + 1);
}

static void master_answers(void)
{
    int task = 0;

    for (int i = 0; i < 5; i++) {
        if (rank == 0) {
            IN_MPI(
                MPI_Recv(&task, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
            IN_MPI(MPI_Send(&task, 1, MPI_INT, 1, 0, MPI_COMM_WORLD));
        } else {
            IN_MPI(MPI_Send(&task, 1, MPI_INT, 0, 0, MPI_COMM_WORLD));
            IN_MPI(MPI_Recv(&task, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
            compute(6);
        }
    }
}

static void master_scatters(void)
{
    int tasks[2] = {0}, task;

    IN_MPI(MPI_Scatter(tasks, 1, MPI_INT, &task, 1, MPI_INT, 0, MPI_COMM_WORLD));
    compute(rank ? 30 : 0.5);
}

static void killed(void)
{
    sleeps();
    if (step == STEPS - 1 && (MEET(), 1))
        raise(SIGKILL);
}

/* Rank 0 waits in a second barrier, from which no call has yet returned. */
static void hangs(void)
{
    if (step < STEPS - 1)
        return;
    if (rank == 0)
        MPI_Barrier(MPI_COMM_WORLD); /* never ends */
    usleep(700000);
    raise(SIGKILL);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {CASE(healthy),
                                             CASE(one_helper),
                                             CASE(page_faults),
                                             CASE(sleeps),
                                             CASE(naps),
                                             CASE(one_sleeps_and_logs),
                                             CASE(all_sync),
                                             CASE(all_write_to_cache),
                                             CASE(root_syncs),
                                             CASE(root_prints),
                                             CASE(write_in_turns),
                                             CASE(sync_in_mpi),
                                             CASE(neighbours),
                                             CASE(one_neighbour),
                                             CASE(four_threads),
                                             CASE(pool),
                                             CASE(serial_start),
                                             CASE(serial_middle),
                                             CASE(master_answers),
                                             CASE(master_scatters),
                                             CASE(killed),
                                             CASE(hangs),
                                             {0}};
    popmeter_metrics_t m = POPMETER_METRICS_INIT;
    const char *first = getenv("PMI_RANK") ? getenv("PMI_RANK") : getenv("PMIX_RANK");
    int level;

    if (strcmp(argv[1], "neighbours") == 0 ||
        (strcmp(argv[1], "one_neighbour") == 0 && first && strcmp(first, "1") == 0))
        start_neighbour();
    schedstat = open("/proc/thread-self/schedstat", O_RDONLY);
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    account(-1);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (step = 0; step < STEPS; step++, MEET())
        run_case(cases, argv[1]);
    account(1);
    popmeter_poll(popmeter_region("Global"), &m);
    printf("own %d %f %f %f %.0f\n", rank, own.cpu, own.wall - own.cpu - own.queued, own.queued,
           own.bytes);
    printf("api %d %f %f %f %.0f\n", rank, m.computing_mean_s, m.blocked_mean_s, m.runnable_mean_s,
           m.file_bytes);
    return MPI_Finalize();
}
