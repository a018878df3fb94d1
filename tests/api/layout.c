/* The binary interface as released. Only additions at the end may ever change this file. */
#include <dlb_talp.h>
#include <popmeter.h>

#define AT(type, member, offset) _Static_assert(offsetof(type, member) == (offset), #member)
#define METRIC(member, offset) AT(popmeter_metrics_t, member, offset)

METRIC(size, 0);
METRIC(parallel, 8);
METRIC(mpi_parallel, 16);
METRIC(load_balance, 24);
METRIC(load_balance_in_node, 32);
METRIC(load_balance_between_nodes, 40);
METRIC(communication, 48);
METRIC(openmp_parallel, 56);
METRIC(openmp_serial, 64);
METRIC(openmp_load_balance, 72);
METRIC(elapsed_s, 80);
METRIC(useful_mean_s, 88);
METRIC(useful_min_s, 96);
METRIC(useful_max_s, 104);
METRIC(mpi_mean_s, 112);
METRIC(own_useful_s, 120);
METRIC(instances, 128);
METRIC(ranks, 136);
METRIC(nodes, 140);
METRIC(threads, 144);
METRIC(busiest_rank, 148);
METRIC(computing, 152);
METRIC(computing_mean_s, 160);
METRIC(blocked_mean_s, 168);
METRIC(runnable_mean_s, 176);
METRIC(kernel_mean_s, 184);
METRIC(file_io_mean_s, 192);
METRIC(file_bytes, 200);
METRIC(file_calls, 208);

/* Programs allocate these, and they carry no size. So a longer one needs a function of its own. */
AT(dlb_pop_metrics_t, gpu_useful_time, 336); /* popmeter_talp_collect fills the part before it */
_Static_assert(sizeof(dlb_pop_metrics_t) == 400, "popmeter_talp_collect_2");
_Static_assert(sizeof(dlb_node_metrics_t) == 184, "dlb_node_metrics_t");
AT(dlb_pop_metrics_t, num_cpus, 128);
AT(dlb_pop_metrics_t, elapsed_time, 160);
AT(dlb_pop_metrics_t, parallel_efficiency, 224);
AT(dlb_monitor_t, num_measurements, 16);
AT(dlb_monitor_t, elapsed_time, 48);
AT(dlb_monitor_t, gpu_runtime_time, 160);

_Static_assert(POPMETER_OK == 0 && POPMETER_OFF == 1 && POPMETER_ERR_ARGUMENT == -1 &&
                   POPMETER_ERR_NAME == -2 && POPMETER_ERR_LIMIT == -3 &&
                   POPMETER_ERR_NOT_OPEN == -4 && POPMETER_ERR_TOO_EARLY == -5 &&
                   POPMETER_ERR_FINALIZED == -6 && POPMETER_ERR_ABSENT == -7 &&
                   POPMETER_ERR_MISMATCH == -8 && POPMETER_ERR_MPI == -9,
               "codes");
_Static_assert(POPMETER_INTERVAL == 1 && POPMETER_C_COMM == 2 && POPMETER_FORTRAN_COMM == 4,
               "flags");

/* A program without MPI, for which everything is off. */
int main(void)
{
    popmeter_metrics_t metrics = POPMETER_METRICS_INIT;
    popmeter_region_t *region = popmeter_region("serial");

    return !region || popmeter_region_begin(region) != POPMETER_OFF ||
           popmeter_collect(region, &metrics) != POPMETER_OFF;
}
