/* TALP's calls about the processes of a node. They serve only a process that is being measured,
 * where TALP also lets others attach. */
#include <math.h>
#include <stdio.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "api/popmeter.h"
#include "api/talp/dlb_talp.h"

int popmeter_talp_attach(void)
{
    return popmeter_status() == POPMETER_OK ? DLB_SUCCESS : DLB_ERR_NOSHMEM;
}

int popmeter_talp_detach(void)
{
    return popmeter_talp_attach();
}

int popmeter_talp_cpus(int *count)
{
    *count = get_nprocs_conf();
    return DLB_SUCCESS;
}

int popmeter_talp_times(int pid, double *mpi_s, double *useful_s)
{
    popmeter_metrics_t own = POPMETER_METRICS_INIT;

    if (pid != 0 && pid != getpid())
        return DLB_ERR_NOPROC;
    if (popmeter_poll(popmeter_region(DLB_GLOBAL_REGION_NAME), &own) != POPMETER_OK)
        return DLB_ERR_NOTALP;
    *mpi_s = own.mpi_mean_s;
    *useful_s = own.useful_mean_s;
    return DLB_SUCCESS;
}

static double or_zero(double value)
{
    return isnan(value) ? 0 : value;
}

int popmeter_talp_query_node(const char *name, dlb_node_metrics_t *metrics)
{
    popmeter_metrics_t m = POPMETER_METRICS_INIT;
    /* Unlike popmeter_region, this takes any spelling of the global region. */
    const dlb_monitor_t *monitor = name ? popmeter_talp_register(name) : popmeter_talp_global();
    int code = popmeter_poll_node(popmeter_region(monitor->name), &m);

    if (code != POPMETER_OK)
        return code == POPMETER_ERR_ARGUMENT ? DLB_ERR_NOENT : DLB_ERR_NOTALP;
    if (m.ranks == 0)
        return DLB_ERR_NOENT;
    *metrics = (dlb_node_metrics_t){
        .processes_per_node = m.ranks,
        .total_useful_time = (int64_t)(1e9 * or_zero(m.useful_mean_s) * m.ranks),
        .total_mpi_time = (int64_t)(1e9 * or_zero(m.mpi_mean_s) * m.ranks),
        .max_useful_time = (int64_t)(1e9 * or_zero(m.useful_max_s)),
        .max_mpi_time = (int64_t)(1e9 * or_zero(m.elapsed_s - m.useful_min_s)),
        .parallel_efficiency = (float)or_zero(m.mpi_parallel),
        .communication_efficiency = (float)or_zero(m.communication),
        .load_balance = (float)or_zero(m.load_balance),
    };
    snprintf(metrics->name, sizeof metrics->name, "%s", monitor->name);
    return DLB_SUCCESS;
}

int popmeter_talp_collect_node(dlb_monitor_t *monitor, dlb_node_metrics_t *metrics)
{
    if (monitor == DLB_LAST_OPEN_REGION || (monitor && !*monitor->name))
        return DLB_ERR_NOENT;
    return popmeter_talp_query_node(monitor ? monitor->name : NULL, metrics);
}
