#include "reporter/analysis/job_gpus.h"

#include <math.h>
#include <string.h>

#include "reporter/analysis/job_parts.h"
#include "reporter/analysis/rating.h"
#include "reporter/base/json.h"

enum { LISTED_GPUS = 64, BINS = 32 };

/* A GPU that was busy for a smaller share of the job has not been used. */
#define USED_SHARE_MIN 0.005

/* Outside the sampler's time the job had no step on the node, so the GPU was idle. */
static struct pm_gpu_hours spent_by(const json_t *gpu, double elapsed)
{
    double unmeasured = pm_json_number(gpu, "measured_s") > 0
                            ? fmin(elapsed, pm_json_number_or(gpu, "unmeasured_s", 0))
                            : elapsed;
    double used = fmin(elapsed - unmeasured, pm_json_number_or(gpu, "busy_s", 0));

    return (struct pm_gpu_hours){.used = used,
                                 .lost = elapsed - unmeasured - used,
                                 .unmeasured = unmeasured,
                                 .energy_j = pm_json_number(gpu, "energy_j"),
                                 .peak_memory_bytes = pm_json_number(gpu, "peak_memory_bytes"),
                                 .reason = pm_json_text(gpu, "not_measured")};
}

static bool is_unused(const json_t *gpu, double elapsed)
{
    struct pm_gpu_hours spent = spent_by(gpu, elapsed);

    return isnan(pm_json_number(gpu, "first_busy_unix_s")) &&
           spent.used <= USED_SHARE_MIN * elapsed &&
           spent.unmeasured < PM_ADVICE_SHARE_MIN * elapsed;
}

/* The part of `seconds` in which the GPU may have been unmeasured is not held against it. */
static bool add_lull(struct pm_gpu_lull *lull, double seconds, struct pm_gpu_hours *left,
                     double elapsed)
{
    if (!(seconds - left->unmeasured >= PM_ADVICE_SHARE_MIN * elapsed))
        return false;
    double lost = fmin(left->lost, seconds - left->unmeasured);
    lull->gpus++;
    lull->lost += lost;
    left->lost -= lost;
    return true;
}

void pm_gpu_hours_add(struct pm_gpu_hours *sum, struct pm_gpu_hours part)
{
    if (part.reason && (part.unmeasured > sum->unmeasured || !sum->reason))
        sum->reason = part.reason;
    sum->used += part.used;
    sum->lost += part.lost;
    sum->unmeasured += part.unmeasured;
    if (!isnan(part.energy_j))
        sum->energy_j = fmax(0, sum->energy_j) + part.energy_j;
    sum->peak_memory_bytes = fmax(sum->peak_memory_bytes, part.peak_memory_bytes);
}

static void add_gpu(struct pm_job_gpus *gpus, const json_t *gpu)
{
    double elapsed = gpus->elapsed;
    struct pm_gpu_hours spent = spent_by(gpu, elapsed);
    double first = pm_json_number(gpu, "first_busy_unix_s") - gpus->started_unix_s;
    double last = pm_json_number(gpu, "last_busy_unix_s") - gpus->started_unix_s;

    pm_gpu_hours_add(&gpus->hours, spent);
    if (is_unused(gpu, elapsed)) {
        gpus->unused.gpus++;
        gpus->unused.lost += spent.lost;
        gpus->unused_with_process += pm_json_number(gpu, "processes") > 0;
        return;
    }
    if (add_lull(&gpus->after, elapsed - last, &spent, elapsed))
        gpus->after.edge = fmax(gpus->after.edge, last);
    if (add_lull(&gpus->before, first, &spent, elapsed))
        gpus->before.edge = fmin(gpus->before.edge, first);
}

static void look_for_crowd(struct pm_job_gpus *gpus, const json_t *node)
{
    const json_t *rows = json_object_get(node, "gpus");
    size_t in_use = 0, device = 0;

    for (size_t i = 0; i < json_array_size(rows); i++) {
        if (!is_unused(json_array_get(rows, i), gpus->elapsed)) {
            in_use++;
            device = i;
        }
    }
    double processes = pm_json_number(json_array_get(rows, device), "processes");
    if (in_use == 1 && json_array_size(rows) > 1 && processes > fmax(1, gpus->crowd.processes)) {
        gpus->crowd.host = pm_json_text(node, "host");
        gpus->crowd.processes = processes;
        gpus->crowd.device = (double)device;
    }
}

/* A node's series on the bins of the whole job: the mean of each, or with `peak` the most. */
static json_t *resampled(const json_t *timeline, const char *key, double started, double bin_s,
                         bool peak)
{
    const json_t *values = json_object_get(timeline, key);
    double width = pm_json_number(timeline, "bin_s");
    double offset = pm_json_number(timeline, "started_unix_s") - started;
    json_t *series = json_array();

    for (int bin = 0; bin < BINS; bin++) {
        double sum = 0, seconds = 0, most = NAN;

        for (size_t i = 0; i < json_array_size(values); i++) {
            const json_t *value = json_array_get(values, i);
            double from = offset + (double)i * width;
            double overlap = fmin(from + width, (bin + 1) * bin_s) - fmax(from, bin * bin_s);

            if (!json_is_number(value) || isnan(from) || !(overlap > 0))
                continue;
            sum += json_number_value(value) * overlap;
            seconds += overlap;
            most = fmax(most, json_number_value(value));
        }
        json_array_append_new(series, peak ? pm_json_count(most)
                                           : pm_json_real(round(100 * sum / seconds) / 100));
    }
    return series;
}

static json_t *row_of(const json_t *node, const json_t *gpu, double elapsed)
{
    static const char *const kept[] = {"index",     "name",         "uuid",
                                       "processes", "energy_j",     "memory_total_bytes",
                                       "timeline",  "not_measured", "peak_memory_bytes"};
    struct pm_gpu_hours spent = spent_by(gpu, elapsed);
    bool is_measured = spent.unmeasured < elapsed;
    json_t *row = json_pack("{sO so so so so}", "host", json_object_get(node, "host"), "busy_s",
                            pm_json_real(is_measured ? spent.used : NAN), "busy_share",
                            pm_json_real(spent.used / (spent.used + spent.lost)), "gpu_hours_lost",
                            pm_json_real(spent.lost / PM_HOUR), "unmeasured_s",
                            pm_json_real(spent.unmeasured));

    for (size_t i = 0; i < sizeof kept / sizeof *kept; i++) {
        json_t *value = json_object_get(gpu, kept[i]);

        json_object_set(row, kept[i], value ? value : json_null());
    }
    return row;
}

static int most_lost_first(const void *a, const void *b)
{
    return pm_json_compare_down(a, b, "gpu_hours_lost", "host");
}

static int by_place(const void *a, const void *b)
{
    const json_t *left = *(json_t *const *)a, *right = *(json_t *const *)b;
    int order = strverscmp(pm_json_text_or(left, "host", ""), pm_json_text_or(right, "host", ""));

    return order ? order : pm_json_compare_down(b, a, "index", "host");
}

static void keep_worst(json_t *rows)
{
    pm_json_sort(rows, most_lost_first);
    pm_json_truncate(rows, LISTED_GPUS);
}

static void finish_rows(json_t *rows, double started, double span)
{
    keep_worst(rows);
    pm_json_sort(rows, by_place);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *own = json_object_get(json_array_get(rows, i), "timeline");
        double bin_s = span / BINS;

        if (json_is_object(own))
            pm_json_set(json_array_get(rows, i), "timeline",
                        json_pack("{so so so so}", "bin_s", pm_json_real(bin_s), "busy",
                                  resampled(own, "busy", started, bin_s, false), "memory_bytes",
                                  resampled(own, "memory_bytes", started, bin_s, true), "power_w",
                                  resampled(own, "power_w", started, bin_s, false)));
    }
}

/* The GPUs of nodes without a sampler are idle if those nodes ran nothing, and else unknown. */
static void add_unsampled(struct pm_job_gpus *gpus, double count, const char *reason)
{
    struct pm_gpu_hours hours = {.energy_j = NAN, .peak_memory_bytes = NAN};
    double seconds = count * gpus->elapsed;

    gpus->count += count;
    if (!reason) {
        hours.lost = seconds;
        gpus->unused.gpus += count;
        gpus->unused.lost += seconds;
    } else if (seconds > 0) {
        hours.unmeasured = seconds;
        hours.reason = reason;
    }
    pm_gpu_hours_add(&gpus->hours, hours);
}

struct pm_job_gpus pm_job_set_gpus(json_t *account, const json_t *nodes,
                                   const struct pm_config *config)
{
    struct pm_job_gpus gpus = {.started_unix_s = pm_json_number(account, "started_unix_s"),
                               .elapsed = pm_json_number(account, "elapsed_s"),
                               .hours = {.energy_j = NAN, .peak_memory_bytes = NAN},
                               .before.edge = INFINITY};
    bool shares = pm_json_is_true(account, "slurm.shares_gpus");
    const char *reason = shares ? "Slurm lets other jobs use the same GPUs, as shards or by MPS"
                         : pm_json_text_is(account, "status", "partial")
                             ? "some nodes have not reported"
                             : NULL;
    json_t *rows = json_array(), *node, *gpu;
    size_t i, j;

    json_array_foreach(nodes, i, node)
    {
        json_t *own = shares ? NULL : json_object_get(node, "gpus");

        if (!own && !reason && pm_json_text(node, "source"))
            reason = "a node did not sample its GPUs";
        json_array_foreach(own, j, gpu)
        {
            gpus.count++;
            add_gpu(&gpus, gpu);
            json_array_append_new(rows, row_of(node, gpu, gpus.elapsed));
        }
        if (own)
            look_for_crowd(&gpus, node);
        if (json_array_size(rows) >= 2 * LISTED_GPUS)
            keep_worst(rows);
    }
    /* Slurm does not say how many GPUs the shares are on. There is at least one on each node. */
    double allocated = pm_json_number(account, shares ? "nodes" : "slurm.gpus");
    add_unsampled(&gpus, fmax(0, allocated - gpus.count), reason);
    if (gpus.count) {
        finish_rows(rows, gpus.started_unix_s,
                    gpus.elapsed + pm_json_number_or(account, "slurm.suspended_s", 0));
        pm_json_set(account, "gpus", pm_json_count(gpus.count));
        pm_json_set(account, "gpus_unused", pm_json_count(gpus.unused.gpus));
        json_object_set(account, "per_gpu", rows);
        pm_job_set_gpu_hours(account, &gpus.hours, config);
    }
    json_decref(rows);
    return gpus;
}

void pm_job_set_gpu_hours(json_t *account, const struct pm_gpu_hours *hours,
                          const struct pm_config *config)
{
    double measured = hours->used + hours->lost, all = measured + hours->unmeasured;
    double share = hours->used / measured;
    const char *band = pm_band(pm_bands_of(NULL, config), share, measured >= hours->unmeasured);

    json_object_update_new(
        account,
        json_pack("{so so so so so ss? ss? so so sn}", "gpu_hours", pm_json_real(all / PM_HOUR),
                  "gpu_hours_used", pm_json_real(hours->used / PM_HOUR), "gpu_hours_lost",
                  pm_json_real(hours->lost / PM_HOUR), "gpu_hours_not_measured",
                  pm_json_real(hours->unmeasured / PM_HOUR), "gpu_efficiency", pm_json_real(share),
                  "gpu_band", band, "gpus_not_measured_because",
                  hours->unmeasured > 0 ? hours->reason : NULL, "gpu_energy_j",
                  pm_json_real(hours->energy_j), "gpu_peak_memory_bytes",
                  pm_json_count(hours->peak_memory_bytes), "band"));
}

bool pm_job_has_gpus(const json_t *account)
{
    return json_object_get(account, "gpu_hours");
}

json_t *pm_command_account(const json_t *node, double started_unix_s, double elapsed,
                           const struct pm_config *config)
{
    json_t *nodes = json_pack("[O]", node), *advice = json_array();
    json_t *account = json_pack("{si ss sO? sf sf sO}", "schema", 1, "status", "complete",
                                "program", json_object_get(node, "program"), "started_unix_s",
                                started_unix_s, "elapsed_s", elapsed, "advice", advice);

    if (account) {
        struct pm_job_gpus gpus = pm_job_set_gpus(account, nodes, config);

        pm_advise_on_gpus(account, &gpus, config, advice, NULL);
        pm_job_set_verdict(account, config);
    }
    json_decref(advice);
    json_decref(nodes);
    return account;
}
