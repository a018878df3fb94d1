/* Written for TALP: it uses nothing of popmeter's. */
#include <assert.h>
#include <dlb.h>
#include <dlb_talp.h>
#include <mpi.h>
#include <string.h>

#include "work.h"

static void expect(int code, int wanted)
{
    assert(code == wanted);
}

static void step(double ms)
{
    work(ms);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void show(const char *tag, int rank, dlb_monitor_t *monitor, double started)
{
    dlb_pop_metrics_t m;
    double elapsed = now() - started;

    expect(DLB_TALP_CollectPOPMetrics(monitor, &m), DLB_SUCCESS);
    assert(strcmp(m.name, tag) == 0);
    assert(m.gpu_useful_time + m.max_gpu_active_time == 0 && m.device_offload_efficiency == 0);
    printf("%s %d %.6f %.6f\n", tag, rank, worked, elapsed);
    printf("got %s %d parallel=%g load_balance=%g communication=%g openmp_parallel=%g "
           "elapsed_s=%g useful_s=%g instances=%ld ranks=%d nodes=%d\n",
           tag, rank, m.parallel_efficiency, m.mpi_load_balance, m.mpi_communication_efficiency,
           m.omp_parallel_efficiency, (double)m.elapsed_time * 1e-9, (double)m.useful_time * 1e-9,
           (long)m.num_measurements, m.num_mpi_ranks, m.num_nodes);
    fflush(stdout);
}

static void show_node(int rank, dlb_monitor_t *monitor)
{
    dlb_node_metrics_t m, by_name;
    double mpi, useful;

    expect(DLB_TALP_Attach(), DLB_SUCCESS);
    expect(DLB_TALP_CollectPOPNodeMetrics(monitor, &m), DLB_SUCCESS);
    expect(DLB_TALP_QueryPOPNodeMetrics("never entered", &by_name), DLB_ERR_NOENT);
    expect(DLB_TALP_QueryPOPNodeMetrics(monitor->name, &by_name), DLB_SUCCESS);
    assert(by_name.total_useful_time == m.total_useful_time && strcmp(m.name, monitor->name) == 0);
    expect(DLB_TALP_GetTimes(0, &mpi, &useful), DLB_SUCCESS);
    assert(useful >= 0.99 * worked && mpi > 0);
    expect(DLB_TALP_Detach(), DLB_SUCCESS);
    printf("node %d %d %g %g\n", rank, m.processes_per_node, m.load_balance,
           (double)m.total_useful_time * 1e-9);
}

int main(int argc, char **argv)
{
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    dlb_monitor_t *solve = DLB_MonitoringRegionRegister("solve");
    assert(solve == DLB_MonitoringRegionRegister("solve") && strcmp(solve->name, "solve") == 0);
    assert(DLB_MonitoringRegionRegister("GLOBAL") == DLB_MonitoringRegionGetGlobal());
    assert(DLB_MonitoringRegionRegister(NULL) != DLB_MonitoringRegionRegister(""));
    if (DLB_MonitoringRegionStart(solve) == DLB_ERR_NOTALP)
        return MPI_Finalize() + (puts("off") < 0);
    expect(DLB_MonitoringRegionStart(solve), DLB_NOUPDT);
    step(rank ? 0 : 20);
    expect(DLB_MonitoringRegionReset(solve), DLB_SUCCESS);
    expect(DLB_MonitoringRegionStop(solve), DLB_NOUPDT);
    expect(DLB_MonitoringRegionStop(DLB_LAST_OPEN_REGION), DLB_ERR_NOENT);

    double started = now();
    worked = 0;
    for (int i = 0; i < 3; i++) {
        expect(DLB_MonitoringRegionStart(solve), DLB_SUCCESS);
        step(rank ? 40 : 8);
        expect(DLB_MonitoringRegionStop(i ? solve : DLB_LAST_OPEN_REGION), DLB_SUCCESS);
    }
    show("solve", rank, solve, started);
    assert(solve->num_measurements == 3 && solve->num_resets == 1);
    assert(solve->useful_time >= 0.99e9 * worked && solve->useful_time <= solve->elapsed_time);
    expect(DLB_MonitoringRegionReport(solve), DLB_SUCCESS);
    show_node(rank, solve);

    expect(DLB_MonitoringRegionReset(DLB_GLOBAL_REGION), DLB_SUCCESS);
    expect(DLB_MonitoringRegionStart(DLB_GLOBAL_REGION), DLB_SUCCESS);
    started = now();
    worked = 0;
    step(rank ? 30 : 90);
    expect(DLB_MonitoringRegionsUpdate(), DLB_SUCCESS);
    show("Global", rank, DLB_GLOBAL_REGION, started);
    return MPI_Finalize();
}
