/* Runs the rules, and keeps the three findings that cost the most. */
#include "reporter/analysis/advice.h"

#include <math.h>
#include <string.h>

#include "reporter/analysis/analysis.h"
#include "reporter/analysis/placement.h"
#include "reporter/analysis/rank_order.h"
#include "reporter/config/config.h"
#include "reporter/report/report.h"

enum { FINDINGS_MAX = 3 };
#define SECONDS_MIN 0.5

/* Which runs a rule looks at. Each scope lies within the one before it. */
enum scope {
    ANY_RUN,    /* the results are wrong, however short the run */
    LONG_RUN,   /* time lost in this way looks like useful work */
    LOSING_RUN, /* all ranks are covered, and the parallel efficiency is not good */
};

static const struct rule {
    const char *name;
    enum scope scope;
    pm_rule *apply;
} rules[] = {
    {"single_rank_worlds", ANY_RUN, pm_rule_single_rank_worlds},
    {"bad_binding", LONG_RUN, pm_rule_bad_binding},
    {"idle_cores", LONG_RUN, pm_rule_idle_cores},
    {"slow_node", LOSING_RUN, pm_rule_slow_node},
    {"overloaded_rank", LOSING_RUN, pm_rule_overloaded_rank},
    {"openmp_serial", LOSING_RUN, pm_rule_openmp_serial},
    {"openmp_imbalance", LOSING_RUN, pm_rule_openmp_imbalance},
    {"io", LOSING_RUN, pm_rule_io},
    {"serialization", LOSING_RUN, pm_rule_serialization},
    {"small_messages", LOSING_RUN, pm_rule_small_messages},
    {"polling", LOSING_RUN, pm_rule_polling},
    {"rank_order", LOSING_RUN, pm_rule_rank_order},
    {"transfer", LOSING_RUN, pm_rule_transfer},
    {"communication", LOSING_RUN, pm_rule_communication},
};
enum { RULES = sizeof rules / sizeof *rules };

bool pm_advice_is_rule(const char *name)
{
    for (int i = 0; i < RULES; i++)
        if (strcmp(name, rules[i].name) == 0)
            return true;
    return false;
}

double pm_case_gap(const struct pm_case *run, const json_t *region, const char *more,
                   const char *less)
{
    double seconds = pm_json_number(region, more) - pm_json_number(region, less);

    return seconds > 0 && run->elapsed > 0 ? fmin(1, seconds / run->elapsed) : 0;
}

/* How long all ranks of an unfinished run have stood in their last calls. */
static double seconds_stalled(const json_t *report)
{
    const json_t *rows = json_object_get(report, "per_rank");
    double least = INFINITY;

    for (size_t i = 0; i < json_array_size(rows); i++)
        if (!pm_json_text_is(json_array_get(rows, i), "state", "finished"))
            least = fmin(least, pm_json_number_or(json_array_get(rows, i), "call_s", 0));
    return isinf(least) ? 0 : least;
}

static struct pm_case case_of(const json_t *report)
{
    const json_t *global = pm_report_global(report);
    bool slurm = pm_json_text(report, "job.id") && !pm_json_text_is(report, "launcher", "mpiexec");
    /* Only the plugin sets job.cores, and only with it has srun our options. */
    bool plugin = slurm && (pm_json_number(report, "job.cores") > 0 ||
                            pm_json_is_true(report, "allocation.plugin"));
    struct pm_case run = {
        .report = report,
        .global = global,
        .elapsed = pm_json_number(global, "elapsed_s"),
        .ranks = pm_report_covered(report),
        .slurm = slurm,
        .profile = plugin ? "srun --popmeter-profile" : "popmeter run --profile",
        .trace = plugin ? "srun --popmeter-trace=DIR" : "popmeter run --trace DIR",
    };

    run.imbalance = pm_case_gap(&run, global, "useful_s.max", "useful_s.mean");
    /* A deadlock is no matter of efficiency. The report tells where the ranks stand. */
    run.communication = fmax(0, pm_case_gap(&run, global, "elapsed_s", "useful_s.max") -
                                    seconds_stalled(report) / run.elapsed);
    return run;
}

static enum scope scope_of(const struct pm_case *run)
{
    double parallel = pm_report_efficiency(run->global, PM_PARALLEL);

    if (!(run->elapsed >= SECONDS_MIN))
        return ANY_RUN;
    if (run->ranks < pm_json_number(run->report, "ranks") || isnan(parallel) ||
        strcmp(pm_report_band(run->report, parallel), "good") == 0)
        return LONG_RUN;
    return LOSING_RUN;
}

static json_t *entry_of(const struct pm_case *run, const char *rule,
                        const struct pm_finding *finding, const struct pm_config_advice *site)
{
    double core_hours = pm_json_number(run->report, "core_hours") * finding->share;

    return json_pack("{ss ss sO ss ss? so}", "rule", rule, "title",
                     site && site->title ? site->title : finding->title, "evidence",
                     finding->evidence, "next_step",
                     site && site->next_step ? site->next_step
                                             : json_string_value(finding->next_step),
                     "link", site ? site->link : NULL, "core_hours", pm_json_real(core_hours));
}

/* After those that cost as much, so that a cause comes before its symptom. */
static void insert_by_cost(json_t *advice, json_t *entry)
{
    double cost = pm_json_number_or(entry, "core_hours", 0);
    size_t at = 0;

    while (at < json_array_size(advice) &&
           pm_json_number_or(json_array_get(advice, at), "core_hours", 0) >= cost)
        at++;
    json_array_insert_new(advice, at, entry);
}

static json_t *advice_of(const json_t *report, const struct pm_config *config)
{
    struct pm_case run = case_of(report);
    enum scope scope = scope_of(&run);
    json_t *advice = json_array();

    for (const struct rule *rule = rules; rule < rules + RULES && rule->scope <= scope; rule++) {
        const struct pm_config_advice *site = pm_config_advice(config, rule->name);
        struct pm_finding finding = {0};

        /* A rule that the site has turned off still takes its share, or another would get it. */
        rule->apply(&run, &finding);
        if (finding.title && (!site || site->enabled))
            insert_by_cost(advice, entry_of(&run, rule->name, &finding, site));
        json_decref(finding.evidence);
        json_decref(finding.next_step);
    }
    pm_json_truncate(advice, FINDINGS_MAX);
    return advice;
}

void pm_analyse(json_t *report, const struct pm_config *config)
{
    pm_json_set(report, "placement", pm_placement_of(report));
    pm_json_set(report, "rank_order", pm_rank_order_of(report));
    if (config || !json_is_array(json_object_get(report, "advice")))
        pm_json_set(report, "advice", advice_of(report, config));
}
