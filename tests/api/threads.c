/* Threads name, enter, reset and poll regions at once, from before MPI_Init until after
 * MPI_Finalize, while the first thread communicates and collects. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <unistd.h>

#include "probe.h"

enum { THREADS = 4, ROUNDS = 2000, NAMES = 50 };
static atomic_bool stop;

static void *use_regions(void *unused)
{
    popmeter_metrics_t m = POPMETER_METRICS_INIT;
    char name[16];

    for (int i = 0; i < ROUNDS; i++) {
        snprintf(name, sizeof name, "name %d", i % NAMES);
        EXPECT(popmeter_region_begin(popmeter_region("shared")), POPMETER_OK);
        EXPECT(popmeter_region_begin(popmeter_region(name)), POPMETER_OK);
        EXPECT(popmeter_poll(popmeter_region("shared"), &m), POPMETER_OK);
        EXPECT(m.ranks == 1 && m.useful_max_s <= m.elapsed_s, true);
        EXPECT(popmeter_region_end(popmeter_region(name)), POPMETER_OK);
        EXPECT(popmeter_region_end(popmeter_region("shared")), POPMETER_OK);
        EXPECT(popmeter_region_reset(popmeter_region("restless")), POPMETER_OK);
    }
    return unused;
}

static void *watch(void *unused)
{
    popmeter_metrics_t m = POPMETER_METRICS_INIT;

    while (!stop) {
        popmeter_region_begin(popmeter_region("restless"));
        popmeter_poll_node(popmeter_region("shared"), &m);
        popmeter_region_end(popmeter_region("restless"));
        usleep(100);
    }
    return unused;
}

static void *end_it(void *region)
{
    EXPECT(popmeter_region_end(region), POPMETER_OK);
    return NULL;
}

int main(void)
{
    popmeter_metrics_t m = POPMETER_METRICS_INIT;
    pthread_t watcher, threads[THREADS];

    pthread_create(&watcher, NULL, watch, NULL);
    start_mpi(MPI_THREAD_FUNNELED);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, use_regions, NULL);
    for (int i = 0; i < 10; i++) {
        MPI_Barrier(MPI_COMM_WORLD);
        EXPECT(popmeter_collect_interval(popmeter_region("restless"), &m), POPMETER_OK);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);

    popmeter_region_begin(popmeter_region("handed over"));
    pthread_create(&threads[0], NULL, end_it, popmeter_region("handed over"));
    pthread_join(threads[0], NULL);
    MPI_Finalize();
    stop = true;
    pthread_join(watcher, NULL);
}
