/* TALP's region calls, served by popmeter. Names and types are those of DLB 3, so that source
 * compiles unchanged; the binary interface is popmeter's. See popmeter_talp(3).
 *
 * Times are nanoseconds. Members under "not measured" are always 0.
 */
#ifndef POPMETER_DLB_TALP_H
#define POPMETER_DLB_TALP_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <time.h>

#include "dlb_errors.h"

#define DLB_GLOBAL_REGION_NAME "Global"
#define DLB_GLOBAL_REGION NULL
#define DLB_MPI_REGION NULL
#define DLB_IMPLICIT_REGION NULL
#define DLB_LAST_OPEN_REGION ((dlb_monitor_t *)1)

enum { DLB_MONITOR_NAME_MAX = 128 };

/* This rank's figures as of the region's last stop, or of DLB_MonitoringRegionsUpdate. */
typedef struct dlb_monitor_t {
    const char *name;
    int num_cpus, num_omp_threads, num_measurements, num_resets;
    float avg_cpus;
    int64_t start_time, stop_time, elapsed_time;
    /* Summed over the threads. */
    int64_t useful_time, mpi_time, mpi_worker_idle_time;
    int64_t omp_load_imbalance_time, omp_serialization_time;

    /* Not measured. */
    int num_gpus;
    int64_t cycles, instructions;
    int64_t num_mpi_calls, num_omp_parallels, num_omp_tasks, num_gpu_runtime_calls;
    int64_t omp_scheduling_time, gpu_runtime_time;
    int64_t gpu_useful_time, gpu_communication_time, gpu_inactive_time;
} dlb_monitor_t;

/* Over the ranks that have entered the region. */
typedef struct dlb_pop_metrics_t {
    char name[DLB_MONITOR_NAME_MAX];
    int num_cpus, num_omp_threads, num_mpi_ranks, num_nodes;
    float avg_cpus;
    int64_t num_measurements, elapsed_time;
    /* Summed over the ranks and their threads. */
    int64_t useful_time, mpi_time, mpi_worker_idle_time;
    int64_t omp_load_imbalance_time, omp_serialization_time;
    /* The elapsed time less the useful time of the busiest rank, and of the busiest node. */
    double min_mpi_normd_proc, min_mpi_normd_node;
    float parallel_efficiency, mpi_parallel_efficiency, mpi_communication_efficiency;
    float mpi_load_balance, mpi_load_balance_in, mpi_load_balance_out;
    /* 1 without OpenMP. Scheduling counts as imbalance, and so has the factor 1. */
    float omp_parallel_efficiency, omp_load_balance, omp_scheduling_efficiency;
    float omp_serialization_efficiency;

    /* Not measured. */
    int num_gpus;
    double cycles, instructions;
    int64_t num_mpi_calls, num_omp_parallels, num_omp_tasks, num_gpu_runtime_calls;
    int64_t omp_scheduling_time, gpu_runtime_time;
    int64_t gpu_useful_time, gpu_communication_time, gpu_inactive_time;
    int64_t max_gpu_useful_time, max_gpu_active_time;
    float device_offload_efficiency, gpu_parallel_efficiency, gpu_load_balance;
    float gpu_communication_efficiency, gpu_orchestration_efficiency;
} dlb_pop_metrics_t;

/* Over the ranks of this node that have entered the region. */
typedef struct dlb_node_metrics_t {
    char name[DLB_MONITOR_NAME_MAX];
    int node_id; /* not measured */
    int processes_per_node;
    int64_t total_useful_time, total_mpi_time, max_useful_time, max_mpi_time;
    float parallel_efficiency, communication_efficiency, load_balance;
} dlb_node_metrics_t;

typedef struct dlb_node_times_t {
    pid_t pid;
    int64_t mpi_time, useful_time;
} dlb_node_times_t;

/* Under names of popmeter's, so that a process may hold the real DLB too. */
#define DLB_MonitoringRegionGetGlobal popmeter_talp_global
#define DLB_MonitoringRegionGetImplicit popmeter_talp_global
#define DLB_MonitoringRegionGetMPIRegion popmeter_talp_global
#define DLB_MonitoringRegionRegister popmeter_talp_register
#define DLB_MonitoringRegionStart popmeter_talp_start
#define DLB_MonitoringRegionStop popmeter_talp_stop
#define DLB_MonitoringRegionReset popmeter_talp_reset
#define DLB_MonitoringRegionReport popmeter_talp_report
#define DLB_MonitoringRegionsUpdate popmeter_talp_update
#define DLB_TALP_CollectPOPMetrics popmeter_talp_collect_2
#define DLB_TALP_CollectPOPNodeMetrics popmeter_talp_collect_node
#define DLB_TALP_CollectNodeMetrics popmeter_talp_collect_node
#define DLB_TALP_QueryPOPNodeMetrics popmeter_talp_query_node
#define DLB_TALP_Attach popmeter_talp_attach
#define DLB_TALP_Detach popmeter_talp_detach
#define DLB_TALP_GetNumCPUs popmeter_talp_cpus
#define DLB_TALP_GetTimes popmeter_talp_times
#define DLB_Strerror popmeter_talp_strerror

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

dlb_monitor_t *popmeter_talp_global(void);
/* Never NULL, which would stand for the global region. */
dlb_monitor_t *popmeter_talp_register(const char *name);
int popmeter_talp_start(dlb_monitor_t *monitor);
int popmeter_talp_stop(dlb_monitor_t *monitor);
/* Also stops the region. */
int popmeter_talp_reset(dlb_monitor_t *monitor);
/* Writes this rank's figures to stderr. */
int popmeter_talp_report(const dlb_monitor_t *monitor);
int popmeter_talp_update(void);
/* Collective over MPI_COMM_WORLD. */
int popmeter_talp_collect_2(dlb_monitor_t *monitor, dlb_pop_metrics_t *metrics);
/* The same for programs that were built when the struct ended before gpu_useful_time. */
int popmeter_talp_collect(dlb_monitor_t *monitor, dlb_pop_metrics_t *metrics);
/* These two read the node's ranks as they stand, and wait for none. */
int popmeter_talp_collect_node(dlb_monitor_t *monitor, dlb_node_metrics_t *metrics);
int popmeter_talp_query_node(const char *name, dlb_node_metrics_t *metrics);
/* These two only tell whether this process is being measured. */
int popmeter_talp_attach(void);
int popmeter_talp_detach(void);
int popmeter_talp_cpus(int *count);
/* In seconds. `pid` must be 0 or the caller's. */
int popmeter_talp_times(int pid, double *mpi_s, double *useful_s);
const char *popmeter_talp_strerror(int code);

#pragma GCC visibility pop

/* popmeter does not list the node's processes. */
static inline int DLB_TALP_GetPidList(int *pids, int *count, int room)
{
    (void)pids, (void)room;
    *count = 0;
    return DLB_ERR_NOCOMP;
}

static inline int DLB_TALP_GetNodeTimes(const char *name, dlb_node_times_t *times, int *count,
                                        int room)
{
    (void)name, (void)times, (void)room;
    *count = 0;
    return DLB_ERR_NOCOMP;
}

#ifdef __cplusplus
}
#endif

#endif
