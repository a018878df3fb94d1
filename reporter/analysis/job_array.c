/* Adds up the tasks of a job array. */
#include <math.h>
#include <stdlib.h>

#include "reporter/analysis/job_gpus.h"
#include "reporter/analysis/job_parts.h"
#include "reporter/analysis/median.h"
#include "reporter/base/json.h"

enum { WORST_TASKS = 5, FINDINGS_MAX = 3 };

struct pm_array_account {
    struct pm_job_hours hours;
    struct pm_job_request request; /* the most that a task used, and the least that one asked for */
    json_t *tasks, *states, *findings;
    bool runs_only, running;
    double run_count;
    struct {
        struct pm_gpu_hours hours;
        json_t *reason, *worst; /* `worst` is the task with the costliest idle_gpu, or NULL */
        double blamed_hours;    /* of that finding in all tasks */
        bool any;
    } gpus;
};

struct pm_array_account *pm_array_account_create(void)
{
    struct pm_array_account *array = malloc(sizeof *array);

    if (array)
        *array =
            (struct pm_array_account){.request = {true, 0, NAN, NAN, NAN},
                                      .tasks = json_array(),
                                      .states = json_object(),
                                      .findings = json_object(),
                                      .runs_only = true,
                                      .gpus.hours = {.energy_j = NAN, .peak_memory_bytes = NAN}};
    return array;
}

static void add_request(struct pm_job_request *request, const json_t *task)
{
    request->completed &= pm_json_text_is(task, "slurm.state", "COMPLETED") &&
                          pm_json_text_is(task, "status", "complete");
    request->elapsed = fmax(request->elapsed, pm_json_number(task, "elapsed_s"));
    request->peak_memory = fmax(request->peak_memory, pm_json_number(task, "peak_memory_bytes"));
    request->time_limit = fmin(request->time_limit, pm_json_number(task, "slurm.time_limit_s"));
    request->memory_limit = fmin(request->memory_limit, pm_json_number(task, "slurm.memory_bytes"));
}

static void add_gpus(struct pm_array_account *array, const json_t *task)
{
    struct pm_gpu_hours *hours = &array->gpus.hours;
    struct pm_gpu_hours part = {.used = PM_HOUR * pm_json_number_or(task, "gpu_hours_used", 0),
                                .lost = PM_HOUR * pm_json_number_or(task, "gpu_hours_lost", 0),
                                .unmeasured =
                                    PM_HOUR * pm_json_number_or(task, "gpu_hours_not_measured", 0),
                                .energy_j = pm_json_number(task, "gpu_energy_j"),
                                .peak_memory_bytes = pm_json_number(task, "gpu_peak_memory_bytes"),
                                .reason = pm_json_text(task, "gpus_not_measured_because")};
    const char *reason = hours->reason;
    double blamed = pm_json_number_or(pm_first_finding(task), "gpu_hours", 0);

    array->gpus.any = true;
    pm_gpu_hours_add(hours, part);
    if (hours->reason != reason) { /* it is this task's text, which has to outlive the task */
        json_decref(array->gpus.reason);
        array->gpus.reason = json_incref(json_object_get(task, "gpus_not_measured_because"));
    }
    array->gpus.blamed_hours += blamed;
    if (blamed > pm_json_number_or(pm_first_finding(array->gpus.worst), "gpu_hours", 0)) {
        json_decref(array->gpus.worst);
        array->gpus.worst = json_incref((json_t *)task);
    }
}

static void advise_on_gpus(const struct pm_array_account *array, json_t *advice)
{
    const json_t *worst = array->gpus.worst;
    json_t *finding = json_copy((json_t *)pm_first_finding(worst));

    if (!finding)
        return;
    pm_json_set(finding, "evidence",
                json_sprintf("In task %s: %s", pm_json_text_or(worst, "job.array_task", "?"),
                             pm_json_text_or(finding, "evidence", "")));
    pm_json_set(finding, "gpu_hours", pm_json_real(array->gpus.blamed_hours));
    json_array_insert_new(advice, 0, finding);
}

static json_t *row_of(const json_t *task, const char *state)
{
    static const char *const keys[] = {
        "job",       "elapsed_s",         "efficiency",      "band",
        "main_loss", "peak_memory_bytes", "core_hours_lost", "gpu_efficiency",
        "gpu_band",  "gpu_hours_lost"};
    json_t *row = json_pack("{ss}", "state", state);

    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        json_object_set(row, keys[i], json_object_get(task, keys[i]));
    return row;
}

void pm_array_account_add(struct pm_array_account *array, const json_t *task)
{
    const json_t *classes = json_object_get(task, "core_hours_by");
    const json_t *advice = json_object_get(task, "advice");
    const char *state = pm_json_text_or(task, "slurm.state", "UNKNOWN");
    double hours = pm_json_number_or(task, "core_hours", 0);

    for (int i = 0; i < PM_CLASSES; i++)
        array->hours.of[i] += PM_HOUR * pm_json_number_or(classes, pm_class_table[i].key, 0);
    array->hours.analysed += PM_HOUR * hours * pm_json_number_or(task, "analysed_share", 0);
    array->hours.not_analysed += PM_HOUR * pm_json_number_or(task, "core_hours_not_analysed", 0);
    array->run_count += pm_json_number_or(task, "run_count", 0);
    array->runs_only &= pm_json_is_true(task, "runs_only");
    array->running |= pm_json_text_is(task, "status", "running");
    add_request(&array->request, task);
    if (pm_job_has_gpus(task))
        add_gpus(array, task);
    for (size_t i = 0; i < json_array_size(advice); i++)
        pm_findings_pool(
            array->findings, json_array_get(advice, i),
            pm_json_number(json_array_get(advice, i), "core_hours"),
            pm_text_format("task %s", pm_json_text_or(task, "job.array_task", "?")).text);
    json_object_set_new(
        array->states, state,
        json_integer(json_integer_value(json_object_get(array->states, state)) + 1));
    json_array_append_new(array->tasks, row_of(task, state));
}

static json_t *spread_of(const json_t *tasks, const char *key)
{
    double *values = calloc(json_array_size(tasks) + 1, sizeof *values);
    size_t count = 0;
    json_t *spread = json_null();

    for (size_t i = 0; values && i < json_array_size(tasks); i++) {
        values[count] = pm_json_number(json_array_get(tasks, i), key);
        count += !isnan(values[count]);
    }
    if (count) {
        double median = pm_median(values, count);

        spread =
            json_pack("{sf sf sf}", "min", values[0], "median", median, "max", values[count - 1]);
    }
    free(values);
    return spread;
}

static int most_lost_first(const void *a, const void *b)
{
    return pm_json_compare_down(a, b, "core_hours_lost", "job.id");
}

static int most_gpu_hours_lost_first(const void *a, const void *b)
{
    return pm_json_compare_down(a, b, "gpu_hours_lost", "job.id");
}

static json_t *describe_tasks(struct pm_array_account *array)
{
    json_t *tasks =
        json_pack("{sI sO so so so sO}", "count", (json_int_t)json_array_size(array->tasks),
                  "states", array->states, "efficiency", spread_of(array->tasks, "efficiency"),
                  "elapsed_s", spread_of(array->tasks, "elapsed_s"), "peak_memory_bytes",
                  spread_of(array->tasks, "peak_memory_bytes"), "worst", array->tasks);

    pm_json_sort(array->tasks, array->gpus.any ? most_gpu_hours_lost_first : most_lost_first);
    pm_json_truncate(array->tasks, WORST_TASKS);
    return tasks;
}

json_t *pm_array_account_finish(struct pm_array_account *array, const json_t *job,
                                const struct pm_config *config)
{
    json_t *advice = json_array(), *sbatch = json_array();
    json_t *result = json_pack("{si sO ss sb so so sO sO}", "schema", 1, "job", job, "status",
                               array->running ? "running" : "complete", "runs_only",
                               array->runs_only, "run_count", pm_json_count(array->run_count),
                               "tasks", describe_tasks(array), "advice", advice, "sbatch", sbatch);

    if (result) {
        bool good = pm_job_set_hours(result, &array->hours, config);

        if (array->gpus.any)
            pm_job_set_gpu_hours(result, &array->gpus.hours, config);
        if (!pm_json_text_is(result, "gpu_band", "good")) {
            if (!good)
                pm_findings_drain(array->findings, 1, pm_json_number(result, "core_hours"), advice);
            advise_on_gpus(array, advice);
        }
        pm_json_truncate(advice, FINDINGS_MAX);
        pm_advise_on_request(&array->request, config, advice, sbatch);
        pm_job_set_verdict(result, config);
    }
    json_decref(advice);
    json_decref(sbatch);
    json_decref(array->tasks);
    json_decref(array->states);
    json_decref(array->findings);
    json_decref(array->gpus.reason);
    json_decref(array->gpus.worst);
    free(array);
    return result;
}
