/* What the account of a job and that of an array conclude alike. */
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "reporter/analysis/analysis.h"
#include "reporter/analysis/job_gpus.h"
#include "reporter/analysis/job_parts.h"
#include "reporter/analysis/rating.h"
#include "reporter/base/config.h"

const struct pm_class_info pm_class_table[PM_CLASSES] = {
    [PM_CLASS_USEFUL] = {"useful", "Useful work", NULL},
    [PM_CLASS_IDLE] = {"idle", "Idle cores", "idle cores"},
    [PM_CLASS_BLOCKED] = {"blocked", "Blocked ranks", "blocked ranks"},
    [PM_CLASS_IMBALANCE] = {"load_imbalance", "Load imbalance", "load imbalance"},
    [PM_CLASS_COMMUNICATION] = {"communication", "Communication", "communication"},
    [PM_CLASS_OPENMP] = {"openmp", "Waiting threads", "waiting threads"},
};

bool pm_job_add_finding(json_t *advice, const struct pm_config *config, const char *rule,
                        struct pm_finding *finding, double core_seconds)
{
    const struct pm_config_advice *site = pm_config_advice(config, rule);
    bool shown = !site || site->enabled;

    finding->metric = -1;
    if (shown)
        pm_advice_insert(advice, pm_advice_entry(rule, finding, site, core_seconds / PM_HOUR));
    json_decref(finding->evidence);
    json_decref(finding->next_step);
    return shown;
}

void pm_findings_pool(json_t *pool, const json_t *finding, double core_hours, const char *source)
{
    const char *rule = pm_json_text_or(finding, "rule", "");
    const json_t *known = json_object_get(pool, rule);

    if (!pm_advice_label(rule) || !(core_hours > 0))
        return;
    bool leads = core_hours > pm_json_number_or(known, "most", 0);
    json_object_set_new(pool, rule,
                        json_pack("{sO ss sf sf sf}", "finding",
                                  leads ? finding : json_object_get(known, "finding"), "source",
                                  leads ? source : pm_json_text(known, "source"), "most",
                                  fmax(core_hours, pm_json_number(known, "most")), "core_hours",
                                  core_hours + pm_json_number_or(known, "core_hours", 0), "count",
                                  1 + pm_json_number_or(known, "count", 0)));
}

void pm_findings_drain(json_t *pool, double scale, double core_hours, json_t *advice)
{
    const char *rule;
    json_t *pooled;

    json_object_foreach(pool, rule, pooled)
    {
        const json_t *finding = json_object_get(pooled, "finding");
        double cost = scale * pm_json_number(pooled, "core_hours") * PM_BELOW_ROUNDING;
        double others = pm_json_number(pooled, "count") - 1;

        if (!(cost >= PM_ADVICE_SHARE_MIN * core_hours))
            continue;
        json_t *evidence = json_sprintf(
            "In %s%s: %s", pm_json_text(pooled, "source"),
            others ? pm_text_format(", like %s", pm_text_amount(others, "other").text).text : "",
            pm_json_text_or(finding, "evidence", ""));
        pm_advice_insert(advice,
                         json_pack("{ss ss so ss ss? so ss?}", "rule", rule, "title",
                                   pm_json_text_or(finding, "title", ""), "evidence", evidence,
                                   "next_step", pm_json_text_or(finding, "next_step", ""), "link",
                                   pm_json_text(finding, "link"), "core_hours", pm_json_real(cost),
                                   "cause", pm_json_text(finding, "cause")));
    }
    json_object_clear(pool);
}

bool pm_job_set_hours(json_t *account, const struct pm_job_hours *hours,
                      const struct pm_config *config)
{
    json_t *classes = json_object();
    double all = 0, useful = hours->of[PM_CLASS_USEFUL];

    for (int i = 0; i < PM_CLASSES; i++) {
        json_object_set_new(classes, pm_class_table[i].key, pm_json_real(hours->of[i] / PM_HOUR));
        all += hours->of[i];
    }
    const char *band = pm_band(pm_bands_of(NULL, config), useful / all,
                               !pm_json_text_is(account, "status", "partial"));
    json_object_update_new(
        account,
        json_pack("{so so so so so so ss?}", "core_hours", pm_json_real(all / PM_HOUR),
                  "core_hours_lost", pm_json_real((all - useful) / PM_HOUR), "efficiency",
                  pm_json_real(useful / all), "core_hours_by", classes, "core_hours_not_analysed",
                  pm_json_real(hours->not_analysed / PM_HOUR), "analysed_share",
                  pm_json_real(fmin(hours->analysed, all) / all), "band", band));
    return band && strcmp(band, "good") == 0;
}

/* The largest class of loss, in the words of the first finding if that explains most of it. */
static const char *main_cause(const json_t *account)
{
    const json_t *classes = json_object_get(account, "core_hours_by");
    const json_t *first = pm_first_finding(account);
    const struct pm_class_info *largest = &pm_class_table[PM_CLASS_IDLE];

    for (const struct pm_class_info *class = largest; class < pm_class_table + PM_CLASSES; class ++)
        if (pm_json_number(classes, class->key) > pm_json_number(classes, largest->key))
            largest = class;
    return pm_json_number(first, "core_hours") >= pm_json_number(classes, largest->key) / 2
               ? pm_json_text_or(first, "cause", largest->cause)
               : largest->cause;
}

static json_t *verdict(const json_t *account, const char *band, const char *cause)
{
    double percent = round(100 * pm_json_number(account, "efficiency"));

    if (isnan(percent))
        return json_string("No time was measured, so there is no verdict.");
    if (!band)
        return json_sprintf("No verdict: some nodes have not reported. At least %.0f%% of the "
                            "hours were useful.",
                            percent);
    if (pm_json_number(account, "elapsed_s") < PM_JOB_SECONDS_MIN &&
        !json_array_size(json_object_get(account, "advice")))
        return json_sprintf("Too short to judge: %.0f%% of the hours were useful.", percent);
    return json_sprintf("%c%s%s: %.0f%% of the %shours were useful%s%s.", toupper(*band), band + 1,
                        pm_json_text_is(account, "status", "running") ? " so far" : "", percent,
                        pm_json_is_true(account, "runs_only") ? "runs' " : "",
                        cause ? "; the main loss is " : "", cause ? cause : "");
}

static const char *gpu_cause(const json_t *account)
{
    const json_t *first = pm_first_finding(account);

    return pm_json_text_is(first, "rule", "idle_gpu") ? pm_json_text(first, "cause") : "idle GPUs";
}

static json_t *gpu_verdict(const json_t *account, const char *band, const char *cause)
{
    double percent = round(100 * pm_json_number(account, "gpu_efficiency"));
    bool has_gaps = pm_json_number(account, "gpu_hours_not_measured") >=
                    0.01 * pm_json_number(account, "gpu_hours");

    if (pm_json_number(account, "elapsed_s") < PM_JOB_SECONDS_MIN)
        return json_string("Too short to judge the use of the GPUs.");
    if (!band)
        return json_sprintf("No verdict: %s GPU-hours were not measured.",
                            isnan(percent) ? "the" : "most");
    return json_sprintf("%c%s%s: %.0f%% of the %sGPU-hours were used%s%s.", toupper(*band),
                        band + 1, pm_json_text_is(account, "status", "running") ? " so far" : "",
                        percent, has_gaps ? "measured " : "", cause ? "; the main loss is " : "",
                        cause ? cause : "");
}

void pm_job_set_verdict(json_t *account, const struct pm_config *config)
{
    bool has_gpus = pm_job_has_gpus(account);
    const char *band = pm_json_text(account, has_gpus ? "gpu_band" : "band"), *cause = NULL;

    if (band && strcmp(band, "good") != 0)
        cause = has_gpus ? gpu_cause(account) : main_cause(account);
    pm_json_set(account, "verdict", (has_gpus ? gpu_verdict : verdict)(account, band, cause));
    pm_json_set(account, "main_loss", cause ? json_pack("{ss}", "cause", cause) : json_null());
    pm_json_set(account, "url", json_null());
    if (config && config->portal.public_url && pm_json_text(account, "job.id"))
        pm_report_set_url(account, config->portal.public_url);
}
