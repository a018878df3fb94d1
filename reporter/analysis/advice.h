/* The rules that give advice, and what they share. docs/advice.md states each rule's limits. */
#ifndef PM_ADVICE_H
#define PM_ADVICE_H

#include <jansson.h>
#include <stdbool.h>

/* A cause that costs less than this share of the core-hours is not worth the user's time. */
#define PM_ADVICE_SHARE_MIN 0.1

/* A run, as the rules see it. They run in a fixed order, and each takes what it explains out of
 * `imbalance` or `communication`, so that no time is blamed on two causes. */
struct pm_case {
    const json_t *report, *global;
    double elapsed, ranks;
    double imbalance, communication; /* shares of the core-hours that are still unexplained */
    bool slurm;                      /* srun's options apply */
    const char *profile, *trace;     /* how this user switches each on */
};

struct pm_finding {
    double share; /* of the core-hours; NAN if the cost cannot be measured */
    const char *title;
    json_t *evidence, *next_step; /* new strings */
};

/* A rule leaves `finding` alone if it does not apply. */
typedef void pm_rule(struct pm_case *run, struct pm_finding *finding);

/* rules_launch.c */
pm_rule pm_rule_single_rank_worlds, pm_rule_bad_binding, pm_rule_idle_cores;

/* rules_balance.c */
pm_rule pm_rule_slow_node, pm_rule_overloaded_rank, pm_rule_openmp_serial, pm_rule_openmp_imbalance;

/* rules_communication.c */
pm_rule pm_rule_io, pm_rule_serialization, pm_rule_small_messages, pm_rule_polling,
    pm_rule_rank_order, pm_rule_transfer, pm_rule_communication;

/* The share of the run by which the seconds at `more` exceed those at `less`, both paths in a
 * region. 0 if either was not measured. */
double pm_case_gap(const struct pm_case *run, const json_t *region, const char *more,
                   const char *less);

#endif
