/* The rule idle_gpu: in which of four ways a job has lost most of its GPU-hours. */
#include <math.h>

#include "reporter/analysis/job_gpus.h"
#include "reporter/analysis/job_parts.h"
#include "reporter/analysis/words.h"
#include "reporter/base/json.h"

/* "The GPU", "All 4 GPUs" or "1 of the 4 GPUs". */
static struct pm_phrase which(double some, double all)
{
    if (all == 1)
        return pm_text_format("The GPU");
    if (some == all)
        return all == 2 ? pm_text_format("Both GPUs")
                        : pm_text_format("All %s", pm_text_amount(all, "GPU").text);
    return pm_text_format("%s of the %s", pm_text_count(some).text,
                          pm_text_amount(all, "GPU").text);
}

static void say_never_used(struct pm_finding *finding, const struct pm_job_gpus *gpus, bool is_job)
{
    bool was_held = gpus->unused_with_process > 0;
    const char *them = gpus->count == 1 ? "it" : "them";

    pm_advice_say(
        finding, gpus->count == 1 ? "The GPU was never used" : "The GPUs were never used",
        "unused GPUs",
        json_sprintf("%s ran nothing in %s%s %s.", which(gpus->count, gpus->count).text,
                     pm_text_seconds(gpus->elapsed).text,
                     was_held ? ", although a process had opened" : ", and no process opened",
                     them),
        was_held ? json_string("See whether the program hangs, or computes on the cores because "
                               "its data or model was never moved to the GPU.")
                 : json_sprintf("Check that the program is built for GPUs and told to use them.%s",
                                is_job ? " If it needs none, ask for none." : ""));
}

/* A GPU that was not measured cannot be called used. */
static struct pm_phrase count_unused(const struct pm_job_gpus *gpus)
{
    double used = gpus->count - gpus->unused.gpus;

    if (gpus->hours.unmeasured >= PM_ADVICE_SHARE_MIN * gpus->elapsed)
        return pm_text_format("%s ran nothing", which(gpus->unused.gpus, gpus->count).text);
    return pm_text_format("Only %s %s used", which(used, gpus->count).text,
                          used == 1 ? "was" : "were");
}

/* Returns whether the cure is to ask for fewer. */
static bool say_some_unused(struct pm_finding *finding, const struct pm_job_gpus *gpus, bool is_job)
{
    struct pm_phrase only = count_unused(gpus);

    if (gpus->crowd.host) {
        pm_advice_say(finding, "All ranks of a node used the same GPU", "unused GPUs",
                      json_sprintf("%s. The %.0f processes on %s all chose device %.0f.", only.text,
                                   gpus->crowd.processes, pm_words_name(gpus->crowd.host).text,
                                   gpus->crowd.device),
                      json_sprintf("Give each rank its own: %s, or choose the device by the rank's "
                                   "number on its node.",
                                   is_job ? "srun --gpus-per-task=1"
                                          : "set CUDA_VISIBLE_DEVICES in a wrapper"));
        return false;
    }
    pm_advice_say(
        finding, "Some of the GPUs were never used", "unused GPUs",
        json_sprintf("%s in the whole %s.", only.text, pm_text_seconds(gpus->elapsed).text),
        is_job ? json_sprintf("Ask for --gpus=%.0f in place of your other GPU options, or "
                              "start a process for each GPU.",
                              gpus->count - gpus->unused.gpus)
               : json_string("Start a process for each GPU, or leave the others to "
                             "other work with CUDA_VISIBLE_DEVICES."));
    return true;
}

static void say_idle_at_end(struct pm_finding *finding, const struct pm_job_gpus *gpus)
{
    pm_advice_say(
        finding, "GPUs fell idle and stayed so", "GPUs that fell idle",
        json_sprintf("%s ran nothing from %s on, of %s.", which(gpus->after.gpus, gpus->count).text,
                     pm_text_seconds(gpus->after.edge).text, pm_text_seconds(gpus->elapsed).text),
        json_string("Look in the output for a hang or an error at that time. If the rest "
                    "needs no GPU, end there and run it without one."));
}

static void say_idle_at_start(struct pm_finding *finding, const struct pm_job_gpus *gpus)
{
    pm_advice_say(finding, "GPUs waited long for their first work", "a late start",
                  json_sprintf("%s ran nothing for the first %s, of %s.",
                               which(gpus->before.gpus, gpus->count).text,
                               pm_text_seconds(gpus->before.edge).text,
                               pm_text_seconds(gpus->elapsed).text),
                  json_string("Copy, install and prepare the input beforehand, without GPUs."));
}

static void say_low_use(struct pm_finding *finding, const struct pm_job_gpus *gpus, double lost)
{
    pm_advice_say(finding, "GPUs were little used throughout", "low GPU use",
                  json_sprintf("While in use, a GPU was busy for %s of the time.",
                               pm_text_percent(gpus->hours.used / (gpus->hours.used + lost)).text),
                  json_string("Find what they wait for, such as input, copies or too few cores. "
                              "Give each more work at a time, or use a smaller or shared GPU."));
}

void pm_advise_on_gpus(const json_t *account, const struct pm_job_gpus *gpus,
                       const struct pm_config *config, json_t *advice, json_t *sbatch)
{
    double low = gpus->hours.lost - gpus->unused.lost - gpus->before.lost - gpus->after.lost;
    double most = fmax(fmax(gpus->unused.lost, low), fmax(gpus->before.lost, gpus->after.lost));
    bool is_job = sbatch, asks_for_fewer = false;
    struct pm_finding finding;

    if (!pm_json_text(account, "gpu_band") || pm_json_text_is(account, "gpu_band", "good") ||
        gpus->elapsed < PM_JOB_SECONDS_MIN)
        return;
    if (gpus->unused.gpus == gpus->count)
        say_never_used(&finding, gpus, is_job);
    else if (gpus->unused.lost == most)
        asks_for_fewer = say_some_unused(&finding, gpus, is_job);
    else if (gpus->after.lost == most)
        say_idle_at_end(&finding, gpus);
    else if (gpus->before.lost == most)
        say_idle_at_start(&finding, gpus);
    else
        say_low_use(&finding, gpus, low);
    json_t *own = json_array();
    if (pm_job_add_finding(own, config, "idle_gpu", &finding, NAN)) {
        pm_json_set(json_array_get(own, 0), "gpu_hours", pm_json_real(most / PM_HOUR));
        json_array_insert(advice, 0, json_array_get(own, 0));
        if (asks_for_fewer && sbatch)
            json_array_append_new(sbatch,
                                  json_sprintf("--gpus=%.0f", gpus->count - gpus->unused.gpus));
    }
    json_decref(own);
}
