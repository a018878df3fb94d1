/* Every misuse, around one region that is used well. With "off", every code must say so. */
#include <math.h>
#include <stdbool.h>
#include <sys/wait.h>
#include <unistd.h>

#include "probe.h"

static bool off;
#define CODE(call, wanted) EXPECT(call, off ? POPMETER_OFF : (wanted))

static popmeter_metrics_t m = POPMETER_METRICS_INIT;

static void misuse_names(void)
{
    const char *bad[] = {"", "\xff", "cut \xc3", "\xc0\x80", "\xed\xa0\x80", "\xf4\x90\x80\x80"};
    char name[POPMETER_NAME_MAX + 2] = "";
    popmeter_region_t *region;

    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        EXPECT(popmeter_region_get(bad[i], strlen(bad[i]), &region), POPMETER_ERR_NAME);
    EXPECT(popmeter_region_get("good\0", 5, &region), POPMETER_ERR_NAME);
    EXPECT(popmeter_region_get("good\0\0", 6, &region), POPMETER_ERR_NAME);
    EXPECT(region, NULL);
    EXPECT(popmeter_region_get("good", 4, NULL), POPMETER_ERR_ARGUMENT);
    EXPECT(popmeter_region(NULL), NULL);
    memset(name, 'x', POPMETER_NAME_MAX);
    CODE(popmeter_region_begin(popmeter_region(name)), POPMETER_OK);
    CODE(popmeter_region_end(popmeter_region(name)), POPMETER_OK);
    name[POPMETER_NAME_MAX] = 'x';
    EXPECT(popmeter_region(name), NULL);
}

static void misuse_collect(popmeter_region_t *good)
{
    struct {
        popmeter_metrics_t known;
        double added;
    } later = {.known.size = sizeof later, .added = 7};
    popmeter_metrics_t unset = {0};
    MPI_Comm inter;

    CODE(popmeter_poll(NULL, &m), POPMETER_ERR_ARGUMENT);
    EXPECT(!!isnan(m.load_balance), true);
    CODE(popmeter_poll_node(good, NULL), POPMETER_ERR_ARGUMENT);
    CODE(popmeter_poll(good, &unset), POPMETER_ERR_ARGUMENT);
    CODE(popmeter_collect(good, &later.known), POPMETER_OK);
    EXPECT(later.added, 7);
    /* One rank's mistake must not leave the other waiting. */
    CODE(popmeter_collect(rank ? good : NULL, &m), rank ? POPMETER_OK : POPMETER_ERR_ARGUMENT);
    CODE(popmeter_collect(good, rank ? &m : NULL), rank ? POPMETER_OK : POPMETER_ERR_ARGUMENT);
    CODE(popmeter_collect(rank ? good : popmeter_region("Global"), &m), POPMETER_ERR_MISMATCH);
    CODE(popmeter_collect_with(good, 0, rank ? POPMETER_INTERVAL : 0, &m), POPMETER_ERR_MISMATCH);
    CODE(popmeter_collect_with(good, 0, 64, &m), POPMETER_ERR_ARGUMENT);
    CODE(popmeter_collect_comm(good, MPI_COMM_NULL, &m), POPMETER_ERR_ARGUMENT);
    MPI_Intercomm_create(MPI_COMM_SELF, 0, MPI_COMM_WORLD, 1 - rank, 0, &inter);
    CODE(popmeter_collect_comm(good, inter, &m), POPMETER_ERR_ARGUMENT);
    MPI_Comm_free(&inter);
}

static void use_in_a_child(popmeter_region_t *good)
{
    int status;

    if (fork() == 0)
        _exit(popmeter_region_begin(good) != POPMETER_OFF ||
              popmeter_region_begin(popmeter_region("child")) != POPMETER_OFF ||
              popmeter_collect(good, &m) != POPMETER_OFF);
    wait(&status);
    EXPECT(status, 0);
}

int main(int argc, char **argv)
{
    popmeter_region_t *good = popmeter_region("good"), *global = popmeter_region("Global");
    struct truth truth = {0};

    off = argc > 1 && strcmp(argv[1], "off") == 0;
    EXPECT(good && good == popmeter_region("good"), true);
    CODE(popmeter_status(), POPMETER_ERR_TOO_EARLY);
    CODE(popmeter_collect(good, &m), POPMETER_ERR_TOO_EARLY);
    CODE(popmeter_poll(good, &m), POPMETER_ERR_TOO_EARLY);
    CODE(popmeter_region_end(good), POPMETER_ERR_NOT_OPEN);
    EXPECT(popmeter_region("\x80"), NULL);

    start_mpi(MPI_THREAD_SINGLE);
    CODE(popmeter_region_begin(good), POPMETER_OK);
    truth_begin(&truth);
    step(rank ? 60 : 20);
    worked -= now();
    CODE(popmeter_region_end(popmeter_region("unbegun")), POPMETER_ERR_NOT_OPEN);
    CODE(popmeter_region_begin(NULL), POPMETER_ERR_ARGUMENT);
    CODE(popmeter_region_end(NULL), POPMETER_ERR_ARGUMENT);
    CODE(popmeter_region_reset(NULL), POPMETER_ERR_ARGUMENT);
    CODE(popmeter_region_begin(global), POPMETER_ERR_ARGUMENT);
    CODE(popmeter_region_end(global), POPMETER_ERR_ARGUMENT);
    CODE(popmeter_region_reset(global), POPMETER_ERR_ARGUMENT);
    worked += now();
    truth_end(&truth);
    CODE(popmeter_region_end(good), POPMETER_OK);
    CODE(popmeter_region_end(good), POPMETER_ERR_NOT_OPEN);
    misuse_names();
    misuse_collect(good);
    use_in_a_child(good);
    MPI_Finalize();

    CODE(popmeter_region_begin(good), POPMETER_ERR_FINALIZED);
    CODE(popmeter_region_begin(popmeter_region("too late")), POPMETER_ERR_FINALIZED);
    CODE(popmeter_region_reset(good), POPMETER_ERR_FINALIZED);
    CODE(popmeter_collect_comm(good, MPI_COMM_WORLD, &m), POPMETER_ERR_FINALIZED);
    CODE(popmeter_poll_node(good, &m), POPMETER_ERR_FINALIZED);
    print_region("good", truth);
}
