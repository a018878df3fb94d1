/* Usage: hardships CASE. Ranks that make their own end difficult. Each prints "done RANK". */
#include <fcntl.h>
#include <mpi.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cases.h"

static int rank, size;

static void start(void)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void plain(void)
{
    start();
    MPI_Finalize();
}

/* The result file gets descriptor 2, and stays open through MPI_Finalize. */
static void write_result(void)
{
    char name[32];

    snprintf(name, sizeof name, "result.%d", getpid());
    close(STDERR_FILENO);
    dprintf(open(name, O_WRONLY | O_CREAT, 0600), "42\n");
}

static void closes_stderr(void)
{
    start();
    write_result();
    MPI_Finalize();
}

static void closes_stderr_first(void)
{
    write_result();
    plain();
}

static void others_are_quiet(void)
{
    start();
    if (rank > 0 && !freopen("/dev/null", "w", stderr))
        exit(1);
    MPI_Finalize();
}

static void use_all_descriptors(void)
{
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){256, 256});
    while (open("/dev/null", O_RDONLY) >= 0)
        continue;
}

static void has_no_descriptor(void)
{
    start();
    use_all_descriptors();
    MPI_Finalize();
}

/* Not even those that MPI_Finalize closes can be used again. */
static void may_have_no_descriptor(void)
{
    start();
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, 3});
    MPI_Finalize();
}

/* As systemd's RemoveIPC does. */
static void loses_its_pages(void)
{
    start();
    if (rank == size - 1 && system("rm -rf \"$POPMETER_PAGE_DIR\"/popmeter-*") != 0)
        exit(1);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
}

static void is_killed(void)
{
    start();
    if (rank == size - 1)
        raise(SIGKILL);
    MPI_Barrier(MPI_COMM_WORLD);
}

/* Open MPI kills all ranks once one has exited with an error. */
static void fails_and_prints_afterwards(void)
{
    plain();
    if (rank == 0)
        dprintf(STDOUT_FILENO, "result 42\n");
    exit(3);
}

static void leave(int number)
{
    _exit(number);
}

static void ends_on_a_signal(void)
{
    start();
    signal(SIGUSR2, leave);
    MPI_Finalize();
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {CASE(plain),
                                             CASE(closes_stderr),
                                             CASE(closes_stderr_first),
                                             CASE(others_are_quiet),
                                             CASE(has_no_descriptor),
                                             CASE(may_have_no_descriptor),
                                             CASE(loses_its_pages),
                                             CASE(is_killed),
                                             CASE(fails_and_prints_afterwards),
                                             CASE(ends_on_a_signal),
                                             {0}};

    run_case(cases, argc > 1 ? argv[1] : NULL);
    dprintf(STDOUT_FILENO, "done %d\n", rank);
    return 0;
}
