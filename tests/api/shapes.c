/* Regions that nest, overlap, recur, are reset, begin early, stay open, and differ between ranks.
 */
#include "probe.h"

static struct named {
    const char *name;
    struct truth truth;
    int depth;
} all[] = {{.name = "early"}, {.name = "outer"}, {.name = "inner"}, {.name = "overlap"},
           {.name = "recur"}, {.name = "reset"}, {.name = "odd"},   {.name = "paused"},
           {.name = "open"},  {.name = NULL}};

static struct named *find(const char *name)
{
    struct named *region = all;
    while (strcmp(region->name, name) != 0)
        region++;
    return region;
}

static void begin(const char *name)
{
    EXPECT(popmeter_region_begin(popmeter_region(name)), POPMETER_OK);
    if (find(name)->depth++ == 0)
        truth_begin(&find(name)->truth);
}

static void end(const char *name)
{
    if (--find(name)->depth == 0)
        truth_end(&find(name)->truth);
    EXPECT(popmeter_region_end(popmeter_region(name)), POPMETER_OK);
}

static void restart_truth(const char *name)
{
    find(name)->truth = (struct truth){0};
    truth_begin(&find(name)->truth);
}

int main(void)
{
    popmeter_metrics_t m = POPMETER_METRICS_INIT;

    begin("early");
    work(20);
    start_mpi(MPI_THREAD_SINGLE);
    restart_truth("early");
    for (int i = 8; rank == 0 && i >= 0; i--) /* another order than the other ranks' */
        if (strcmp(all[i].name, "odd") != 0)
            popmeter_region(all[i].name);

    begin("outer");
    step(10 + 20 * rank);
    begin("inner");
    step(50 - 20 * rank);
    begin("overlap");
    step(rank ? 5 : 30);
    end("inner");
    end("outer");
    step(20);
    end("overlap");
    end("early");

    for (int i = 0; i < 3; i++) {
        begin("recur");
        step(5 + 5 * rank);
    }
    for (int i = 0; i < 3; i++)
        end("recur");

    begin("reset");
    end("reset");
    begin("reset");
    step(rank ? 0 : 30);
    EXPECT(popmeter_region_reset(popmeter_region("reset")), POPMETER_OK);
    restart_truth("reset");
    step(rank ? 50 : 10);
    end("reset");

    if (rank > 0)
        begin("odd");
    step(rank == 0 ? 60 : 20 * rank);
    if (rank > 0)
        end("odd");
    EXPECT(popmeter_collect(popmeter_region("odd"), &m), POPMETER_OK);
    print_metrics("odd", &m);

    begin("paused");
    step(30);
    truth_end(&find("paused")->truth);
    MPI_Pcontrol(0);
    step(rank ? 0 : 40);
    EXPECT(popmeter_collect(popmeter_region("paused"), &m), POPMETER_OK);
    MPI_Pcontrol(1);
    truth_begin(&find("paused")->truth);
    step(20);
    end("paused");

    if (rank > 0)
        popmeter_region("never entered");
    begin("open");
    step(10 + 20 * rank);
    truth_end(&find("open")->truth);
    MPI_Finalize();
    for (struct named *region = all; region->name; region++)
        if (region->truth.elapsed > 0)
            print_region(region->name, region->truth);
}
