/* Sets of CPUs, cores or NUMA domains, and the node that they belong to. */
#ifndef PM_CPUS_H
#define PM_CPUS_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

enum { PM_CPUS_MAX = 4096 };

struct pm_cpus {
    uint64_t words[PM_CPUS_MAX / 64];
};

/* Reads a Linux list such as "0-3,8". NULL, a mistake or a CPU past the limit gives no CPUs. */
struct pm_cpus pm_cpus_parse(const char *list);

/* The first member from `from` on, or -1. */
int pm_cpus_next(const struct pm_cpus *set, int from);
int pm_cpus_count(const struct pm_cpus *set);
bool pm_cpus_within(const struct pm_cpus *part, const struct pm_cpus *whole);
void pm_cpus_join(struct pm_cpus *set, const struct pm_cpus *more);

/* As a list that ends in ",..." if it would be longer than `width`. */
json_t *pm_cpus_text(const struct pm_cpus *set, int width);

/* A node, as a report's "topology" describes it. All nodes of a run are taken to be alike. */
struct pm_machine {
    int cores, domains; /* 0 if not known; each CPU then counts as a core */
    struct pm_cpus cpus;
    int16_t core_of[PM_CPUS_MAX], domain_of[PM_CPUS_MAX]; /* by CPU; -1: none */
};

void pm_machine_read(struct pm_machine *machine, const json_t *topology);

/* The cores, and the NUMA domains, that `cpus` touch. */
struct pm_cpus pm_machine_cores(const struct pm_machine *machine, const struct pm_cpus *cpus);
struct pm_cpus pm_machine_domains(const struct pm_machine *machine, const struct pm_cpus *cpus);

#endif
