/* popmeter: regions from code, and efficiency metrics while the job runs. See popmeter(3).
 *
 * Link with -lpopmeter, which needs no MPI. Without the monitor every call that returns a code
 * returns POPMETER_OFF and does nothing. Any thread may make any call, but no signal handler.
 */
#ifndef POPMETER_H
#define POPMETER_H

#include <stddef.h>
#include <stdint.h>

#define POPMETER_NAME_MAX 127     /* bytes of UTF-8 in a region's name */
#define POPMETER_REGIONS_MAX 1024 /* regions of a process, besides "Global" */

/* What calls return. Errors are negative; being off is none. */
enum popmeter_code {
    POPMETER_OK = 0,
    POPMETER_OFF = 1,            /* this process is not monitored */
    POPMETER_ERR_ARGUMENT = -1,  /* NULL, or something else that the call cannot take */
    POPMETER_ERR_NAME = -2,      /* the name is empty, too long or not UTF-8 */
    POPMETER_ERR_LIMIT = -3,     /* there are POPMETER_REGIONS_MAX regions already */
    POPMETER_ERR_NOT_OPEN = -4,  /* an end without a begin */
    POPMETER_ERR_TOO_EARLY = -5, /* metrics were asked for before MPI_Init */
    POPMETER_ERR_FINALIZED = -6, /* a call after MPI_Finalize */
    POPMETER_ERR_ABSENT = -7,    /* a rank is not monitored, or did not come in time */
    POPMETER_ERR_MISMATCH = -8,  /* the ranks asked for different regions or spans */
    POPMETER_ERR_MPI = -9        /* an MPI call of popmeter's failed */
};

typedef struct popmeter_region_s popmeter_region_t;

/* A region's figures over the ranks that have entered it. What was not measured is NaN, and so is
 * every figure after a call that did not return POPMETER_OK. New members go at the end. */
typedef struct popmeter_metrics_s {
    size_t size; /* set by POPMETER_METRICS_INIT */

    /* Efficiencies, from 0 to 1. */
    double parallel;     /* mpi_parallel x openmp_parallel; without OpenMP, mpi_parallel */
    double mpi_parallel; /* load_balance x communication */
    double load_balance; /* load_balance_in_node x load_balance_between_nodes */
    double load_balance_in_node;
    double load_balance_between_nodes;
    double communication;
    double openmp_parallel; /* openmp_serial x openmp_load_balance */
    double openmp_serial;
    double openmp_load_balance;

    /* Seconds. Useful time is what a rank's working thread spends outside MPI. */
    double elapsed_s; /* of the rank that was longest in the region */
    double useful_mean_s;
    double useful_min_s;
    double useful_max_s;
    double mpi_mean_s;
    double own_useful_s; /* of the calling rank: the one member that differs between ranks */

    int64_t instances;    /* begins, summed over the ranks */
    int32_t ranks;        /* that have entered the region */
    int32_t nodes;        /* that they run on */
    int32_t threads;      /* their largest OpenMP teams, summed; a rank without counts as 1 */
    int32_t busiest_rank; /* has useful_max_s; in the communicator asked, or -1 if none entered */

    /* What the time outside MPI went into. parallel x computing is the share of useful work. */
    double computing;        /* from 0 to 1: the share that was none of the losses below */
    double computing_mean_s; /* on a core; with the next two, it adds up to useful_mean_s */
    double blocked_mean_s;   /* asleep, also for file I/O */
    double runnable_mean_s;  /* waiting for a core */
    double kernel_mean_s;    /* the part of computing_mean_s in the kernel */
    double file_io_mean_s;   /* the parts of blocked_mean_s and kernel_mean_s that file I/O took */
    double file_bytes;       /* read and written, summed over the ranks */
    double file_calls;
} popmeter_metrics_t;

/* clang-format off */
#define POPMETER_METRICS_INIT \
    {sizeof(popmeter_metrics_t), 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, \
     0, 0, 0, 0, 0, 0, 0, 0}
/* clang-format on */

/* Flags of popmeter_collect_with. */
enum popmeter_flag {
    POPMETER_INTERVAL = 1,    /* since this rank's previous collect of the region */
    POPMETER_C_COMM = 2,      /* `comm` is an MPI_Comm */
    POPMETER_FORTRAN_COMM = 4 /* `comm` is a Fortran handle */
};

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* The region of that name; "Global" is the whole run. It works before MPI_Init and without the
 * monitor, and the handle lasts as long as the process. NULL for a bad name or past the limit. */
popmeter_region_t *popmeter_region(const char *name);

/* The same for a name of `length` bytes, with a code that says why *region is NULL. */
int popmeter_region_get(const char *name, size_t length, popmeter_region_t **region);

/* A region belongs to the process: it is open while begins, from whichever thread, outnumber ends.
 * One that is begun before MPI_Init counts from there. None of these takes "Global". */
int popmeter_region_begin(popmeter_region_t *region);
int popmeter_region_end(popmeter_region_t *region);

/* Forgets what this rank has measured in the region. If it is open, it stays so. */
int popmeter_region_reset(popmeter_region_t *region);

/* Collective over MPI_COMM_WORLD. Every rank gets the region's metrics so far, open or not. */
int popmeter_collect(popmeter_region_t *region, popmeter_metrics_t *metrics);

/* The same for the time since the previous collect of this region, of whichever form. */
int popmeter_collect_interval(popmeter_region_t *region, popmeter_metrics_t *metrics);

/* The same two over an intracommunicator. They are macros because MPIs differ in MPI_Comm. */
#define popmeter_collect_comm(region, comm, metrics)                                               \
    popmeter_collect_with(region, (intptr_t)(comm), POPMETER_C_COMM, metrics)
#define popmeter_collect_comm_interval(region, comm, metrics)                                      \
    popmeter_collect_with(region, (intptr_t)(comm), POPMETER_C_COMM | POPMETER_INTERVAL, metrics)

/* The general form. Unless a flag says what `comm` is, it is over MPI_COMM_WORLD. */
int popmeter_collect_with(popmeter_region_t *region, intptr_t comm, int flags,
                          popmeter_metrics_t *metrics);

/* The figures of this rank, or of the ranks on this node. They never wait and call no MPI. */
int popmeter_poll(popmeter_region_t *region, popmeter_metrics_t *metrics);
int popmeter_poll_node(popmeter_region_t *region, popmeter_metrics_t *metrics);

/* POPMETER_OK while this process is being measured, else POPMETER_OFF, POPMETER_ERR_TOO_EARLY or
 * POPMETER_ERR_FINALIZED. */
int popmeter_status(void);

/* A code in words. The text is static. */
const char *popmeter_strerror(int code);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#if defined(__cplusplus) && __cplusplus >= 201103L
extern "C++" {
namespace popmeter
{

/* Keeps a region open for its own lifetime: popmeter::scope solving("solve"); */
class scope
{
  public:
    explicit scope(popmeter_region_t *region) noexcept
        : region_(region), status_(popmeter_region_begin(region))
    {
    }
    explicit scope(const char *name) noexcept : scope(popmeter_region(name))
    {
    }
    template <class String, class = decltype(static_cast<const String *>(nullptr)->data())>
    explicit scope(const String &name) noexcept : scope(named(name.data(), name.size()))
    {
    }
    scope(const scope &) = delete;
    scope &operator=(const scope &) = delete;
    ~scope()
    {
        if (status_ == POPMETER_OK)
            popmeter_region_end(region_);
    }

    popmeter_region_t *region() const noexcept
    {
        return region_;
    }
    /* What the begin returned. */
    int status() const noexcept
    {
        return status_;
    }

  private:
    static popmeter_region_t *named(const char *name, size_t length) noexcept
    {
        popmeter_region_t *region;
        popmeter_region_get(name, length, &region);
        return region;
    }

    popmeter_region_t *region_;
    int status_;
};

} // namespace popmeter
}
#endif

#endif
