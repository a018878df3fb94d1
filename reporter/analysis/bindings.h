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

    /* For a shared core or too many threads: the most crowded set of cores that the rank is in. */
    struct pm_crowd {
        int ranks, threads, cores;
        bool avoidable;  /* the node has enough cores for all its threads */
        double slowdown; /* threads for each place to run; 1 if hardware threads are just filled */
    } crowd;
};

struct pm_bindings {
    struct pm_machine machine;
    int count;
    struct pm_binding ranks[]; /* in the order of the report */
};

/* The ranks whose CPUs the report tells, to be freed. NULL if memory ran out. */
struct pm_bindings *pm_bindings_judge(const json_t *report);

#endif
