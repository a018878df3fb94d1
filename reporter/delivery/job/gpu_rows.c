#include "reporter/delivery/job/gpu_rows.h"

#include <math.h>

#include "reporter/base/json.h"
#include "reporter/base/seconds.h"
#include "reporter/base/values.h"
#include "reporter/delivery/job/record.h"
#include "reporter/gpu/usage.h"

static json_t *timeline_of(const struct pm_gpu_usage *usage, const struct pm_gpu_use *gpu)
{
    json_t *busy = json_array(), *memory = json_array(), *power = json_array();

    for (int i = 0; i < PM_GPU_BINS && i * usage->bin_s < usage->updated - usage->started; i++) {
        const struct pm_gpu_bin *bin = &gpu->bins[i];
        double seconds = bin->measured_s > 0 ? bin->measured_s : NAN;

        json_array_append_new(busy, pm_json_real(round(100 * bin->busy_s / seconds) / 100));
        json_array_append_new(
            memory,
            pm_json_count(isnan(seconds + gpu->peak_memory_bytes) ? NAN : bin->memory_bytes));
        json_array_append_new(power,
                              pm_json_count(isnan(gpu->energy_j) ? NAN : bin->energy_j / seconds));
    }
    return json_pack("{sf sf so so so}", "started_unix_s", usage->started_unix_s, "bin_s",
                     usage->bin_s, "busy", busy, "memory_bytes", memory, "power_w", power);
}

static json_t *figures_of(const struct pm_gpu_usage *usage, const struct pm_gpu_use *gpu)
{
    const struct pm_gpu_reading *last = &gpu->last;

    return json_pack("{sf sf si so so so so so so?}", "measured_s", gpu->measured_s, "busy_s",
                     gpu->busy_s, "processes", gpu->peak_processes, "first_busy_unix_s",
                     pm_json_real(usage->started_unix_s + gpu->first_busy), "last_busy_unix_s",
                     pm_json_real(usage->started_unix_s + gpu->last_busy), "peak_memory_bytes",
                     pm_json_count(gpu->peak_memory_bytes), "energy_j", pm_json_real(gpu->energy_j),
                     "timeline", timeline_of(usage, gpu), "now",
                     last->fault || !usage->sampling
                         ? NULL
                         : json_pack("{sf si so so}", "busy", last->busy, "processes",
                                     last->processes, "memory_bytes",
                                     pm_json_count(last->memory_bytes), "power_w",
                                     pm_json_real(last->power_w)));
}

static json_t *row_of(const struct pm_gpu_usage *usage, const struct pm_gpu_use *gpu)
{
    /* The GPU that the job has really used may be another, so this one's figures mean nothing. */
    bool is_bypassed = usage->strayed && gpu->measured_s > 0 && !gpu->peak_processes;
    json_t *row =
        json_pack("{si so so so sf ss?}", "index", gpu->index, "name",
                  PM_VALUE_TEXT(gpu->label.name), "uuid", PM_VALUE_TEXT(gpu->label.uuid),
                  "memory_total_bytes", pm_json_count(gpu->label.memory_bytes), "unmeasured_s",
                  gpu->unmeasured_s + (is_bypassed ? gpu->measured_s : 0), "not_measured",
                  pm_gpu_fault_text(is_bypassed ? PM_GPU_STRAYED : gpu->fault));

    if (gpu->measured_s > 0 && !is_bypassed)
        json_object_update_new(row, figures_of(usage, gpu));
    return row;
}

json_t *pm_gpu_rows(int file)
{
    struct pm_gpu_usage usage;

    if (pm_gpu_usage_load(file, &usage) < 0 || !usage.count)
        return NULL;
    pm_gpu_usage_extend(&usage, pm_monotonic_seconds());
    json_t *rows = json_array();
    for (int i = 0; i < usage.count; i++)
        json_array_append_new(rows, row_of(&usage, &usage.gpus[i]));
    return rows;
}

json_t *pm_gpu_rows_of_job(int records)
{
    int file = openat(records, PM_GPU_FILE, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);

    if (file < 0)
        return NULL;
    json_t *rows = pm_gpu_rows(file);
    close(file);
    return rows;
}
