/* Where each rank may run, and what is wrong with that, node by node. */
#ifndef PM_BINDINGS_H
#define PM_BINDINGS_H

#include "reporter/analysis/cpus.h"

enum { PM_BINDINGS_MAX = 1024 };

enum pm_fault {
    PM_SHARED_CORE,
    PM_TOO_MANY_THREADS,
    PM_UNBOUND,
    PM_ACROSS_NUMA,
    PM_FAULTS,
};

struct pm_binding {
    int rank, threads;
    const char *host; /* the report's own string */
    struct pm_cpus cpus, cores, domains;
    bool faults[PM_FAULTS];

    /* For a shared core or too many threads: the most oversubscribed cores that the rank is on. */
    struct pm_oversubscription {
        int ranks, threads, cores;
        bool avoidable;  /* the node has enough cores for all its threads */
        double slowdown; /* threads per core, or per hardware thread on a full node; at least 1 */
    } crowd;
};

struct pm_bindings {
    struct pm_machine machine;
    int count;
    struct pm_binding ranks[]; /* in the order of the report */
};

/* Checks each rank whose CPUs are in the report. Free the result. NULL if memory ran out. */
struct pm_bindings *pm_bindings_check(const json_t *report);

#endif
