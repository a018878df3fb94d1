/* TALP's region calls on top of popmeter's. Unlike ours, TALP's regions do not recur, and their
 * handles are structs that the program reads. */
#include "api/talp/dlb_talp.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/queue.h>
#include <time.h>

#include "api/registry.h"

struct monitor {
    dlb_monitor_t shown;
    popmeter_region_t *region;
    bool open;
    LIST_ENTRY(monitor) link;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct monitor monitors[POPMETER_REGIONS_MAX]; /* in the order of the registry */
static struct monitor global = {.shown.name = "Global", .region = &pm_global_region, .open = true};
static struct monitor refused = {.shown.name = ""};
static LIST_HEAD(, monitor) open_monitors; /* the latest first; never the global one */

static int translate(int code)
{
    switch (code) {
    case POPMETER_OK:
        return DLB_SUCCESS;
    case POPMETER_OFF:
    case POPMETER_ERR_TOO_EARLY:
    case POPMETER_ERR_FINALIZED:
    case POPMETER_ERR_ABSENT:
        return DLB_ERR_NOTALP;
    case POPMETER_ERR_ARGUMENT:
        return DLB_ERR_NOENT;
    default:
        return DLB_ERR_UNKNOWN;
    }
}

static struct monitor *resolve(const dlb_monitor_t *handle)
{
    return !handle ? &global : handle == DLB_LAST_OPEN_REGION ? &refused : (struct monitor *)handle;
}

static int64_t now_ns(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * INT64_C(1000000000) + t.tv_nsec;
}

static double or_else(double value, double otherwise)
{
    return isnan(value) ? otherwise : value;
}

/* TALP's times are sums over the threads, which the efficiencies split among the causes. */
static dlb_pop_metrics_t convert(const struct monitor *monitor, const popmeter_metrics_t *m)
{
    double elapsed = or_else(m->elapsed_s, 0) * 1e9, mpi = or_else(m->mpi_mean_s, 0) * 1e9;
    double useful = or_else(m->useful_mean_s, 0) * 1e9, outside_mpi = useful * m->threads;
    double openmp = or_else(m->openmp_parallel, 1), serial = or_else(m->openmp_serial, 1);

    return (dlb_pop_metrics_t){
        .num_cpus = m->threads,
        .num_omp_threads = isnan(m->openmp_parallel) ? 0 : m->threads,
        .num_mpi_ranks = m->ranks,
        .num_nodes = m->nodes,
        .avg_cpus = m->threads,
        /* TALP counts an instance when it ends. */
        .num_measurements = m->instances - (monitor->open ? m->ranks : 0),
        .elapsed_time = elapsed,
        .useful_time = outside_mpi * openmp,
        .mpi_time = mpi * m->ranks,
        .mpi_worker_idle_time = mpi * (m->threads - m->ranks),
        .omp_load_imbalance_time = outside_mpi * (serial - openmp),
        .omp_serialization_time = outside_mpi * (1 - serial),
        .min_mpi_normd_proc = elapsed - or_else(m->useful_max_s, 0) * 1e9,
        .min_mpi_normd_node = elapsed - or_else(m->useful_max_s * m->load_balance_in_node, 0) * 1e9,
        .parallel_efficiency = or_else(m->parallel, 0),
        .mpi_parallel_efficiency = or_else(m->mpi_parallel, 0),
        .mpi_communication_efficiency = or_else(m->communication, 0),
        .mpi_load_balance = or_else(m->load_balance, 0),
        .mpi_load_balance_in = or_else(m->load_balance_in_node, 0),
        .mpi_load_balance_out = or_else(m->load_balance_between_nodes, 0),
        .omp_parallel_efficiency = openmp,
        .omp_load_balance = or_else(m->openmp_load_balance, 1),
        .omp_scheduling_efficiency = 1,
        .omp_serialization_efficiency = serial,
    };
}

/* The caller holds the lock, here and in the next three. */
static int refresh(struct monitor *monitor)
{
    popmeter_metrics_t metrics = POPMETER_METRICS_INIT;
    int code = popmeter_poll(monitor->region, &metrics);

    if (code != POPMETER_OK)
        return translate(code);
    dlb_pop_metrics_t own = convert(monitor, &metrics);
    dlb_monitor_t *shown = &monitor->shown;
    shown->num_cpus = own.num_cpus;
    shown->num_omp_threads = own.num_omp_threads;
    shown->avg_cpus = own.avg_cpus;
    shown->num_measurements = own.num_measurements;
    shown->elapsed_time = own.elapsed_time;
    shown->useful_time = own.useful_time;
    shown->mpi_time = own.mpi_time;
    shown->mpi_worker_idle_time = own.mpi_worker_idle_time;
    shown->omp_load_imbalance_time = own.omp_load_imbalance_time;
    shown->omp_serialization_time = own.omp_serialization_time;
    return DLB_SUCCESS;
}

static int set_open(struct monitor *monitor, bool open)
{
    if (monitor->open == open && monitor->region)
        return DLB_NOUPDT;
    int code = pm_region_change(monitor->region, open ? PM_BEGIN : PM_END);
    if (code != POPMETER_OK)
        return translate(code);
    monitor->open = open;
    if (open && monitor != &global)
        LIST_INSERT_HEAD(&open_monitors, monitor, link);
    else if (monitor != &global)
        LIST_REMOVE(monitor, link);
    monitor->shown.stop_time = 0;
    *(open ? &monitor->shown.start_time : &monitor->shown.stop_time) = now_ns();
    if (!open)
        refresh(monitor);
    return DLB_SUCCESS;
}

static int reset(struct monitor *monitor)
{
    set_open(monitor, false);
    int code = pm_region_change(monitor->region, PM_RESET);
    if (code == POPMETER_OK)
        monitor->shown = (dlb_monitor_t){.name = monitor->shown.name,
                                         .num_resets = monitor->shown.num_resets + 1};
    return translate(code);
}

static int report(struct monitor *monitor)
{
    const dlb_monitor_t *shown = &monitor->shown;
    char name[DLB_MONITOR_NAME_MAX];
    int code = refresh(monitor);

    if (code != DLB_SUCCESS)
        return code;
    snprintf(name, sizeof name, "%s", shown->name);
    for (unsigned char *byte = (unsigned char *)name; *byte; byte++) {
        if (byte[0] == 0xc2 && byte[1] < 0xa0) /* the C1 controls */
            byte[0] = byte[1] = '?';
        else if (*byte < ' ' || *byte == 0x7f)
            *byte = '?';
    }
    popmeter_metrics_t own = POPMETER_METRICS_INIT;
    popmeter_poll(monitor->region, &own);
    char rank[32] = "";
    if (own.ranks > 0)
        snprintf(rank, sizeof rank, " on rank %d", own.busiest_rank);
    fprintf(stderr,
            "popmeter region %s%s: elapsed %lld ns, useful %lld ns, MPI %lld ns, %d times\n", name,
            rank, (long long)shown->elapsed_time, (long long)shown->useful_time,
            (long long)shown->mpi_time, shown->num_measurements);
    return DLB_SUCCESS;
}

/* Takes the lock unless there is nothing to measure, as in the child of a fork, where another
 * thread may have left it taken. */
static bool enter(void)
{
    int status = popmeter_status();

    if (status == POPMETER_OFF || status == POPMETER_ERR_FINALIZED)
        return false;
    pthread_mutex_lock(&lock);
    return true;
}

static int leave(int code)
{
    pthread_mutex_unlock(&lock);
    return code;
}

dlb_monitor_t *popmeter_talp_global(void)
{
    if (enter())
        leave(refresh(&global));
    return &global.shown;
}

dlb_monitor_t *popmeter_talp_register(const char *name)
{
    static atomic_int anonymous;
    char made_up[32];
    popmeter_region_t *region;

    if (!name || !*name) {
        snprintf(made_up, sizeof made_up, "Anonymous Region %d", ++anonymous);
        name = made_up;
    }
    if (strcasecmp(name, global.shown.name) == 0)
        return popmeter_talp_global();
    /* TALP cuts long names. Cut between characters. */
    size_t length = strnlen(name, POPMETER_NAME_MAX);
    while (length > 0 && (name[length] & 0xc0) == 0x80)
        length--;
    if (popmeter_region_get(name, length, &region) != POPMETER_OK)
        return &refused.shown;

    struct monitor *monitor = &monitors[pm_region_number(region)];
    bool locked = enter();
    if (!monitor->region)
        *monitor = (struct monitor){.shown.name = region->name, .region = region};
    if (locked)
        leave(DLB_SUCCESS);
    return &monitor->shown;
}

int popmeter_talp_start(dlb_monitor_t *monitor)
{
    return enter() ? leave(set_open(resolve(monitor), true)) : DLB_ERR_NOTALP;
}

int popmeter_talp_stop(dlb_monitor_t *monitor)
{
    if (!enter())
        return DLB_ERR_NOTALP;
    if (monitor == DLB_LAST_OPEN_REGION && !LIST_EMPTY(&open_monitors))
        monitor = &LIST_FIRST(&open_monitors)->shown;
    return leave(set_open(resolve(monitor), false));
}

int popmeter_talp_reset(dlb_monitor_t *monitor)
{
    return enter() ? leave(reset(resolve(monitor))) : DLB_ERR_NOTALP;
}

int popmeter_talp_report(const dlb_monitor_t *monitor)
{
    return enter() ? leave(report(resolve(monitor))) : DLB_ERR_NOTALP;
}

int popmeter_talp_update(void)
{
    struct monitor *monitor;

    if (!enter())
        return DLB_ERR_NOTALP;
    LIST_FOREACH (monitor, &open_monitors, link) {
        refresh(monitor);
    }
    return leave(refresh(&global));
}

int popmeter_talp_collect_2(dlb_monitor_t *handle, dlb_pop_metrics_t *metrics)
{
    popmeter_metrics_t ours = POPMETER_METRICS_INIT;
    struct monitor *monitor = resolve(handle);
    int code = popmeter_collect(monitor->region, metrics ? &ours : NULL);

    if (code != POPMETER_OK || !metrics)
        return translate(code);
    pthread_mutex_lock(&lock);
    *metrics = convert(monitor, &ours);
    snprintf(metrics->name, sizeof metrics->name, "%s", monitor->shown.name);
    return leave(refresh(monitor));
}

int popmeter_talp_collect(dlb_monitor_t *handle, dlb_pop_metrics_t *metrics)
{
    dlb_pop_metrics_t whole;
    int code = popmeter_talp_collect_2(handle, metrics ? &whole : NULL);

    if (code == DLB_SUCCESS && metrics)
        memcpy(metrics, &whole, offsetof(dlb_pop_metrics_t, gpu_useful_time));
    return code;
}

const char *popmeter_talp_strerror(int code)
{
    switch (code) {
    case DLB_SUCCESS:
        return "success";
    case DLB_NOUPDT:
        return "the region was in that state already";
    case DLB_ERR_NOENT:
        return "there is no such region";
    case DLB_ERR_NOPROC:
        return "popmeter tells a process only its own times";
    case DLB_ERR_NOCOMP:
        return "popmeter does not serve this call";
    case DLB_ERR_NOSHMEM:
    case DLB_ERR_NOTALP:
        return "popmeter is not measuring this run";
    default:
        return "unknown error";
    }
}

/* DLB_MonitoringRegionRegister as Fortran calls it. */
__attribute__((visibility("default"))) dlb_monitor_t *
dlb_monitoringregionregister_(const char *name, pm_fortran_length length);
dlb_monitor_t *dlb_monitoringregionregister_(const char *name, pm_fortran_length length)
{
    /* One byte past the limit shows whether the cut falls inside a character. */
    char terminated[DLB_MONITOR_NAME_MAX + 1] = "";
    size_t used = pm_fortran_trim(name, length);

    memcpy(terminated, name, used < DLB_MONITOR_NAME_MAX ? used : DLB_MONITOR_NAME_MAX);
    return popmeter_talp_register(terminated);
}
