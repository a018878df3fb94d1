/* Runs the rules, and keeps the three findings that cost the most. */
#include "reporter/analysis/advice.h"

#include <math.h>
#include <string.h>

#include "reporter/analysis/analysis.h"
#include "reporter/analysis/rating.h"
#include "reporter/analysis/words.h"
#include "reporter/base/config.h"

enum { FINDINGS_MAX = 3 };

/* Which runs a rule looks at. Each scope lies within the one before it. */
enum scope {
    ANY_RUN,    /* for faults that spoil the results, however short the run */
    LONG_RUN,   /* for faults whose cost the figures may not show, so even in a "good" run */
    LOSING_RUN, /* all ranks are covered, and the share of useful work is not good */
};

static const struct rule {
    const char *name;
    enum scope scope;
    pm_rule *apply;
    const char *label; /* for its findings in many jobs */
} rules[] = {
    {"single_rank_worlds", ANY_RUN, pm_rule_single_rank_worlds, "Tasks that each ran alone"},
    {"bad_binding", LONG_RUN, pm_rule_bad_binding, "Ranks or threads that share cores"},
    {"idle_cores", LONG_RUN, pm_rule_idle_cores, "Cores left idle"},
    {"shared_cpu", LOSING_RUN, pm_rule_shared_cpu, "Cores taken by other programs"},
    {"serial_io", LOSING_RUN, pm_rule_serial_io, "File I/O by one rank"},
    {"file_io", LOSING_RUN, pm_rule_file_io, "Waiting for file I/O"},
    {"blocked", LOSING_RUN, pm_rule_blocked, "Sleeping ranks"},
    {"idle_master", LOSING_RUN, pm_rule_idle_master, "An idle master rank"},
    {"serial_phase", LOSING_RUN, pm_rule_serial_phase, "A serial phase"},
    {"slow_node", LOSING_RUN, pm_rule_slow_node, "A slower node"},
    {"overloaded_rank", LOSING_RUN, pm_rule_overloaded_rank, "Overloaded ranks"},
    {"openmp_serial", LOSING_RUN, pm_rule_openmp_serial, "Serial code between OpenMP regions"},
    {"openmp_imbalance", LOSING_RUN, pm_rule_openmp_imbalance, "Imbalance among threads"},
    {"io", LOSING_RUN, pm_rule_io, "MPI-IO"},
    {"serialization", LOSING_RUN, pm_rule_serialization, "Ranks waiting in turn"},
    {"small_messages", LOSING_RUN, pm_rule_small_messages, "Many small messages"},
    {"polling", LOSING_RUN, pm_rule_polling, "Polling"},
    {"rank_order", LOSING_RUN, pm_rule_rank_order, "The order of the ranks"},
    {"transfer", LOSING_RUN, pm_rule_transfer, "Moving data"},
    {"communication", LOSING_RUN, pm_rule_communication, "Communication"},
};
enum { RULES = sizeof rules / sizeof *rules };

const char *pm_advice_label(const char *name)
{
    static const char *const of_jobs[][2] = {{"idle_gpu", "Idle GPUs"},
                                             {"outside_runs", "Time outside the runs"},
                                             {"short_steps", "Many short steps"},
                                             {"memory_request", "The memory asked for"},
                                             {"time_request", "The time limit asked for"}};

    for (int i = 0; i < RULES; i++)
        if (strcmp(name, rules[i].name) == 0)
            return rules[i].label;
    for (size_t i = 0; i < sizeof of_jobs / sizeof *of_jobs; i++)
        if (strcmp(name, of_jobs[i][0]) == 0)
            return of_jobs[i][1];
    return NULL;
}

double pm_advice_gap(const struct pm_advice_run *run, const json_t *region, const char *more,
                     const char *less)
{
    return pm_losses_gap(&run->losses, region, more, less);
}

double pm_advice_claim(struct pm_advice_run *run, struct pm_finding *finding, struct pm_claim claim)
{
    double share = pm_losses_limit(&run->losses, &claim);
    enum pm_loss largest = 0;

    if (!(share >= PM_ADVICE_SHARE_MIN))
        return 0;
    pm_losses_take(&run->losses, &claim);
    /* A stall and the waiting that it causes are often alike. Then its own row says more. */
    for (int loss = 0; loss < PM_LOSSES; loss++)
        if (claim.of[loss] > (largest < PM_STALLS ? 2 : 1) * claim.of[largest])
            largest = loss;
    finding->metric = pm_loss_metric(largest);
    finding->share = share * (1 - pm_report_idle_share(run->report)) *
                     (1 - pm_report_repeated_share(run->report));
    return share;
}

double pm_advice_claim_one(struct pm_advice_run *run, struct pm_finding *finding, enum pm_loss loss,
                           double share)
{
    struct pm_claim claim = {0};

    claim.of[loss] = share;
    return pm_advice_claim(run, finding, claim);
}

void pm_advice_say(struct pm_finding *finding, const char *title, const char *cause,
                   json_t *evidence, json_t *next_step)
{
    finding->title = title;
    finding->cause = cause;
    finding->evidence = evidence;
    finding->next_step = next_step;
}

struct pm_phrase pm_advice_region(const struct pm_advice_run *run,
                                  double (*seconds)(const json_t *region, const void *data),
                                  const void *data)
{
    const json_t *regions = json_object_get(run->report, "regions"), *found = NULL;
    double whole = seconds(run->global, data);

    for (size_t i = 1; i < json_array_size(regions); i++) {
        const json_t *region = json_array_get(regions, i);

        if (seconds(region, data) > whole / 2 &&
            !(pm_json_number(region, "elapsed_s") >= pm_json_number(found, "elapsed_s")))
            found = region;
    }
    return pm_words_optional(", mostly in region ", pm_json_text(found, "name"));
}

static struct pm_advice_run run_of(const json_t *report)
{
    const json_t *global = pm_report_global(report);
    bool slurm = pm_json_text(report, "job.id") && !pm_json_text_is(report, "launcher", "mpiexec");
    /* srun has our options only if the plugin is installed, which is also what sets job.cores. */
    bool plugin = slurm && (pm_json_number(report, "job.cores") > 0 ||
                            pm_json_is_true(report, "allocation.plugin"));
    const char *band = pm_band(pm_bands_of(report, NULL), pm_report_work_share(report), true);
    struct pm_advice_run run = {
        .report = report,
        .global = global,
        .elapsed = pm_json_number(global, "elapsed_s"),
        .ranks = pm_report_covered(report),
        .losses = pm_losses_of(report),
        .good = band && strcmp(band, "good") == 0,
        .slurm = slurm,
        .profile = plugin ? "srun --popmeter-profile" : "popmeter run --profile",
        .trace = plugin ? "srun --popmeter-trace=DIR" : "popmeter run --trace DIR",
    };

    return run;
}

static enum scope scope_of(const struct pm_advice_run *run)
{
    if (!(run->elapsed >= PM_ADVICE_SECONDS_MIN))
        return ANY_RUN;
    return pm_report_band(run->report, pm_report_work_share(run->report)) && !run->good ? LOSING_RUN
                                                                                        : LONG_RUN;
}

json_t *pm_advice_entry(const char *rule, const struct pm_finding *finding,
                        const struct pm_config_advice *site, double core_hours)
{
    return json_pack("{ss ss sO ss ss? so ss? ss?}", "rule", rule, "title",
                     site && site->title ? site->title : finding->title, "evidence",
                     finding->evidence, "next_step",
                     site && site->next_step ? site->next_step
                                             : json_string_value(finding->next_step),
                     "link", site ? site->link : NULL, "core_hours",
                     pm_json_real(core_hours * PM_BELOW_ROUNDING), "cause", finding->cause,
                     "metric", finding->metric < 0 ? NULL : pm_metric_table[finding->metric].key);
}

void pm_advice_insert(json_t *advice, json_t *entry)
{
    double cost = pm_json_number_or(entry, "core_hours", 0);
    size_t at = 0;

    while (at < json_array_size(advice) &&
           pm_json_number_or(json_array_get(advice, at), "core_hours", 0) >= cost)
        at++;
    json_array_insert_new(advice, at, entry);
}

const json_t *pm_first_finding(const json_t *judged)
{
    return json_array_get(json_object_get(judged, "advice"), 0);
}

/* Beside GPUs, these two find cores that may only be waiting for them. */
static bool is_shown(const struct rule *rule, const json_t *report,
                     const struct pm_config_advice *site)
{
    bool may_be_gpus = rule->apply == pm_rule_blocked || rule->apply == pm_rule_openmp_serial;

    return (!site || site->enabled) && !(may_be_gpus && pm_json_is_true(report, "job.has_gpus"));
}

json_t *pm_advice_of(const json_t *report, const struct pm_config *config)
{
    struct pm_advice_run run = run_of(report);
    enum scope scope = scope_of(&run);
    json_t *advice = json_array();

    for (const struct rule *rule = rules; rule < rules + RULES && rule->scope <= scope; rule++) {
        const struct pm_config_advice *site = pm_config_advice(config, rule->name);
        struct pm_finding finding = {.share = NAN, .metric = -1};

        /* A rule that is not shown still takes its share, or another would get it. */
        rule->apply(&run, &finding);
        if (finding.title && is_shown(rule, report, site))
            pm_advice_insert(advice,
                             pm_advice_entry(rule->name, &finding, site,
                                             pm_json_number(report, "core_hours") * finding.share));
        json_decref(finding.evidence);
        json_decref(finding.next_step);
    }
    pm_json_truncate(advice, FINDINGS_MAX);
    return advice;
}
