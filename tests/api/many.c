/* As many regions as are allowed, with awkward names, and then one more. */
#include "probe.h"

int main(void)
{
    popmeter_metrics_t m = POPMETER_METRICS_INIT;
    popmeter_region_t *region;
    char name[POPMETER_NAME_MAX + 1];

    start_mpi(MPI_THREAD_SINGLE);
    for (int i = 0; i < POPMETER_REGIONS_MAX; i++) {
        int number = rank ? POPMETER_REGIONS_MAX - 1 - i : i;
        snprintf(name, sizeof name, "\"<\\%%s\n\033[2J 領域🙂 %d", number);
        region = popmeter_region(name);
        for (int times = 0; times <= number % 3; times++) {
            EXPECT(popmeter_region_begin(region), POPMETER_OK);
            EXPECT(popmeter_region_end(region), POPMETER_OK);
        }
    }
    EXPECT(popmeter_region_get("one more", 8, &region), POPMETER_ERR_LIMIT);
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT(popmeter_poll_node(popmeter_region(name), &m), POPMETER_OK);
    EXPECT(m.ranks, ranks);
    MPI_Finalize();
}
