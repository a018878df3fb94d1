/* The rules that give advice, and what they share. docs/advice.md states each rule's limits. */
#ifndef PM_ADVICE_H
#define PM_ADVICE_H

#include <stdbool.h>

#include "reporter/analysis/losses.h"
#include "reporter/base/text.h"

/* Shorter runs are mostly start-up and noise. */
#define PM_ADVICE_SECONDS_MIN 0.5

/* Keeps the findings' hours under the lost ones also once a report's digits have rounded each. */
#define PM_BELOW_ROUNDING (1 - 1e-7)

struct pm_config_advice;

/* A run, as the rules see it. They run in a fixed order, causes before their effects. */
struct pm_advice_run {
    const json_t *report, *global;
    double elapsed, ranks;
    struct pm_losses losses;
    bool good;                   /* the covered ranks' share of useful work is in that band */
    bool slurm;                  /* srun's options apply */
    const char *profile, *trace; /* how this user switches each on */
};

struct pm_finding {
    const char *title;
    const char *cause;            /* for the verdict, after "the main loss is"; 17 bytes at most */
    json_t *evidence, *next_step; /* new strings */
    double share;                 /* of the core-hours; NAN if the cost cannot be measured */
    int metric;                   /* the row of the tree in which it shows most, or -1 */
};

/* A rule that applies sets the finding's words, after pm_advice_claim or in its place. */
typedef void pm_rule(struct pm_advice_run *run, struct pm_finding *finding);

/* Takes as much of `claim` as is left out of the run's losses, and makes that the finding's cost.
 * Returns it as a share of the run, or 0 and takes nothing if it is too little for a finding. */
double pm_advice_claim(struct pm_advice_run *run, struct pm_finding *finding,
                       struct pm_claim claim);

/* The same for `share` of one loss. */
double pm_advice_claim_one(struct pm_advice_run *run, struct pm_finding *finding, enum pm_loss loss,
                           double share);

/* Sets the finding's words. */
void pm_advice_say(struct pm_finding *finding, const char *title, const char *cause,
                   json_t *evidence, json_t *next_step);

/* A finding as an element of "advice", in the site's words if it has any. `site` may be NULL. */
json_t *pm_advice_entry(const char *rule, const struct pm_finding *finding,
                        const struct pm_config_advice *site, double core_hours);

/* Takes over `entry`, and keeps the advice sorted by cost. Ties stay in the order of the rules. */
void pm_advice_insert(json_t *advice, json_t *entry);

/* Of a report or an account, which may be NULL. NULL if there is no finding. */
const json_t *pm_first_finding(const json_t *judged);

/* pm_losses_gap of the run. */
double pm_advice_gap(const struct pm_advice_run *run, const json_t *region, const char *more,
                     const char *less);

/* ", mostly in region NAME" for the shortest region that holds over half of the run's `seconds`. */
struct pm_phrase pm_advice_region(const struct pm_advice_run *run,
                                  double (*seconds)(const json_t *region, const void *data),
                                  const void *data);

/* The wait for a core, with all the waiting of other ranks that it can have caused. */
struct pm_claim pm_advice_crowding(const struct pm_advice_run *run);

/* rules_launch.c */
pm_rule pm_rule_single_rank_worlds, pm_rule_bad_binding, pm_rule_idle_cores;

/* rules_stalls.c */
pm_rule pm_rule_shared_cpu, pm_rule_serial_io, pm_rule_file_io, pm_rule_blocked;

/* rules_roles.c */
pm_rule pm_rule_idle_master, pm_rule_serial_phase;

/* rules_balance.c */
pm_rule pm_rule_slow_node, pm_rule_overloaded_rank, pm_rule_openmp_serial, pm_rule_openmp_imbalance;

/* rules_communication.c */
pm_rule pm_rule_io, pm_rule_serialization, pm_rule_small_messages, pm_rule_polling,
    pm_rule_rank_order, pm_rule_transfer, pm_rule_communication;

#endif
