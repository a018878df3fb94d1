/* Programs that do unusual things to their process. Each prints only what must not change. */
#define _GNU_SOURCE
#include <errno.h>
#include <fenv.h>
#include <locale.h>
#include <mpi.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cases.h"

static char *self;
static int rank;
static volatile sig_atomic_t signals;

static void start(void)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
}

static void say(const char *what, long value)
{
    dprintf(STDOUT_FILENO, "%s %ld\n", what, value);
}

static void sum(void)
{
    int total = rank + 1;
    MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    say("sum", total);
}

static void plain(void)
{
    start();
    sum();
    MPI_Finalize();
}

static void forks(void)
{
    int status = 0;

    start();
    pid_t child = fork();
    if (child == 0)
        exit(7);
    waitpid(child, &status, 0);
    say("child", WEXITSTATUS(status));
    say("shell", system("exit 3"));
    sum();
    MPI_Finalize();
}

static void count_signal(int number)
{
    signals += number > 0;
}

static void reaps(void)
{
    struct sigaction action;
    sigset_t mask;

    start();
    signal(SIGCHLD, count_signal);
    sum();
    MPI_Finalize();
    say("children", waitpid(-1, NULL, WNOHANG | __WALL));
    say("signals", signals);
    sigprocmask(SIG_BLOCK, NULL, &mask);
    for (int number = 1; number < 32; number++)
        if (sigaction(number, NULL, &action) == 0)
            say("handling", 4L * number + 2L * sigismember(&mask, number) + !action.sa_handler);
}

static void ignores_children(void)
{
    start();
    signal(SIGCHLD, SIG_IGN);
    sum();
    MPI_Finalize();
}

static void moves(void)
{
    unsetenv("POPMETER_OUTPUT");
    say("moved", chdir("/usr"));
    start();
    say("moved", chdir("/"));
    clearenv();
    sum();
    MPI_Finalize();
}

static void decimal_comma(void)
{
    setlocale(LC_ALL, "");
    plain();
    printf("%.1f\n", 2.5);
}

static void keeps_errno_and_traps(void)
{
    int found;

    start();
    feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
    sum();
    errno = EDOM;
    MPI_Send(&rank, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    say("errno", errno);
    for (int i = 0; i < 5000; i++)
        MPI_Iprobe(0, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    MPI_Finalize();
}

static int sum_at_the_end(MPI_Comm comm, int key, void *value, void *state)
{
    MPI_Request request;
    int total = rank + 1;

    (void)comm, (void)key, (void)value, (void)state;
    MPI_Iallreduce(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    say("sum", total);
    return MPI_SUCCESS;
}

static void sums_in_finalize(void)
{
    int key;

    start();
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, sum_at_the_end, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    MPI_Finalize();
}

static void finalize(void)
{
    MPI_Finalize();
}

static void finalizes_at_exit(void)
{
    atexit(finalize);
    start();
    sum();
}

static void fails_after_finalize(void)
{
    plain();
    exit(5);
}

static void spawns(void)
{
    MPI_Comm other;
    int value = 42;

    start();
    MPI_Comm_get_parent(&other);
    if (other == MPI_COMM_NULL) {
        MPI_Comm_spawn(self, (char *[]){"spawns", NULL}, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD,
                       &other, MPI_ERRCODES_IGNORE);
        MPI_Send(&value, 1, MPI_INT, 0, 0, other);
    } else {
        MPI_Recv(&value, 1, MPI_INT, 0, 0, other, MPI_STATUS_IGNORE);
        say("child got", value);
    }
    MPI_Comm_disconnect(&other);
    MPI_Finalize();
}

static void sessions(void)
{
#if MPI_VERSION >= 4
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    int total = 1;

    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm);
    MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_SUM, comm);
    say("ranks", total);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
#endif
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {CASE(plain),
                                             CASE(forks),
                                             CASE(reaps),
                                             CASE(ignores_children),
                                             CASE(moves),
                                             CASE(decimal_comma),
                                             CASE(keeps_errno_and_traps),
                                             CASE(sums_in_finalize),
                                             CASE(finalizes_at_exit),
                                             CASE(fails_after_finalize),
                                             CASE(spawns),
                                             CASE(sessions),
                                             {0}};

    self = argv[0];
    run_case(cases, argc > 1 ? argv[1] : NULL);
    return 0;
}
