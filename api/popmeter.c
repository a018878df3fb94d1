/* The public calls that check their arguments and pass on to the monitor. */
#include <math.h>
#include <string.h>

#include "api/registry.h"

/* The size that callers of the first release pass. */
static const size_t FIRST_METRICS_SIZE =
    offsetof(popmeter_metrics_t, busiest_rank) + sizeof(int32_t);

static inline int change(popmeter_region_t *region, enum pm_change kind)
{
    const struct pm_api *api = pm_linked();

    if (__builtin_expect(region == &pm_global_region, 0))
        return pm_region_change(NULL, kind);
    if (__builtin_expect(!api, 0) || __builtin_expect(!region, 0) || kind == PM_RESET)
        return pm_region_change(region, kind);
    return (kind == PM_BEGIN ? api->begin : api->end)(region->index);
}

int popmeter_region_begin(popmeter_region_t *region)
{
    return change(region, PM_BEGIN);
}

int popmeter_region_end(popmeter_region_t *region)
{
    return change(region, PM_END);
}

int popmeter_region_reset(popmeter_region_t *region)
{
    return change(region, PM_RESET);
}

/* Marks every figure as not measured. Returns false if `metrics` cannot be written. */
static bool clear(popmeter_metrics_t *metrics)
{
    if (!metrics || metrics->size < FIRST_METRICS_SIZE)
        return false;
    popmeter_metrics_t blank = {
        .size = metrics->size,
        .parallel = NAN,
        .mpi_parallel = NAN,
        .load_balance = NAN,
        .load_balance_in_node = NAN,
        .load_balance_between_nodes = NAN,
        .communication = NAN,
        .openmp_parallel = NAN,
        .openmp_serial = NAN,
        .openmp_load_balance = NAN,
        .elapsed_s = NAN,
        .useful_mean_s = NAN,
        .useful_min_s = NAN,
        .useful_max_s = NAN,
        .mpi_mean_s = NAN,
        .own_useful_s = NAN,
        .busiest_rank = -1,
        .computing = NAN,
        .computing_mean_s = NAN,
        .blocked_mean_s = NAN,
        .runnable_mean_s = NAN,
        .kernel_mean_s = NAN,
        .file_io_mean_s = NAN,
        .file_bytes = NAN,
        .file_calls = NAN,
    };
    memcpy(metrics, &blank, blank.size < sizeof blank ? blank.size : sizeof blank);
    return true;
}

int popmeter_collect_with(popmeter_region_t *region, intptr_t comm, int flags,
                          popmeter_metrics_t *metrics)
{
    popmeter_metrics_t unwanted = POPMETER_METRICS_INIT;
    bool writable = clear(metrics);
    int code = popmeter_status();

    if (code != POPMETER_OK)
        return code;
    /* A rank with a bad argument still takes part, or the others would wait for ever. */
    code = pm_linked()->collect(region ? region->index : PM_API_NO_REGION, comm, flags,
                                writable ? metrics : &unwanted);
    return writable ? code : POPMETER_ERR_ARGUMENT;
}

int popmeter_collect(popmeter_region_t *region, popmeter_metrics_t *metrics)
{
    return popmeter_collect_with(region, 0, 0, metrics);
}

int popmeter_collect_interval(popmeter_region_t *region, popmeter_metrics_t *metrics)
{
    return popmeter_collect_with(region, 0, POPMETER_INTERVAL, metrics);
}

static int poll_figures(popmeter_region_t *region, bool node, popmeter_metrics_t *metrics)
{
    bool writable = clear(metrics);
    int code = popmeter_status();

    if (code != POPMETER_OK)
        return code;
    if (!region || !writable)
        return POPMETER_ERR_ARGUMENT;
    return pm_linked()->poll(region->index, node, metrics);
}

int popmeter_poll(popmeter_region_t *region, popmeter_metrics_t *metrics)
{
    return poll_figures(region, false, metrics);
}

int popmeter_poll_node(popmeter_region_t *region, popmeter_metrics_t *metrics)
{
    return poll_figures(region, true, metrics);
}

const char *popmeter_strerror(int code)
{
    switch (code) {
    case POPMETER_OK:
        return "success";
    case POPMETER_OFF:
        return "this process is not monitored";
    case POPMETER_ERR_ARGUMENT:
        return "an argument is null or not one that the call takes";
    case POPMETER_ERR_NAME:
        return "a region's name must be 1 to 127 bytes of UTF-8";
    case POPMETER_ERR_LIMIT:
        return "a process can have at most 1024 regions";
    case POPMETER_ERR_NOT_OPEN:
        return "the region was ended without a begin";
    case POPMETER_ERR_TOO_EARLY:
        return "there are no metrics before MPI_Init";
    case POPMETER_ERR_FINALIZED:
        return "measuring ended at MPI_Finalize";
    case POPMETER_ERR_ABSENT:
        return "a rank is not monitored, or did not join the first collect in time";
    case POPMETER_ERR_MISMATCH:
        return "the ranks asked for different regions or spans";
    case POPMETER_ERR_MPI:
        return "an MPI call of popmeter's failed";
    default:
        return "unknown code";
    }
}
