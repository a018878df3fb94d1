/* The first thread uses a region alone and at full speed, until a second one joins in. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "probe.h"

static atomic_long instances;
static atomic_bool done;

static void enter_often(void)
{
    popmeter_region_t *shared = popmeter_region("shared");

    for (int i = 0; i < 1000; i++) {
        EXPECT(popmeter_region_begin(shared), POPMETER_OK);
        EXPECT(popmeter_region_end(shared), POPMETER_OK);
    }
    instances += 1000;
}

static void *join_in(void *unused)
{
    for (int i = 0; i < 100; i++)
        enter_often();
    done = true;
    return unused;
}

int main(void)
{
    pthread_t second;

    start_mpi(MPI_THREAD_FUNNELED);
    enter_often();
    pthread_create(&second, NULL, join_in, NULL);
    while (!done)
        enter_often();
    pthread_join(second, NULL);
    printf("%ld\n", instances);
    MPI_Finalize();
}
