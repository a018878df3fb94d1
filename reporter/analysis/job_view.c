/* Decides what the box and the page show of a job's account, and in which words. */
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "reporter/analysis/job_parts.h"
#include "reporter/base/json.h"

/* A smaller share prints as nothing. */
#define VISIBLE_SHARE 0.0005

static json_t *class_row(const char *key, const char *label, double hours, double all)
{
    return json_pack("{ss ss so so}", "key", key, "label", label, "core_hours", pm_json_real(hours),
                     "share", pm_json_real(hours / all));
}

static json_t *classes_of(const json_t *account)
{
    const json_t *classes = json_object_get(account, "core_hours_by");
    double all = pm_json_number(account, "core_hours");
    double outside = pm_json_number(account, "core_hours_not_analysed");
    bool has_runs = pm_json_number(account, "run_count") > 0;
    bool feeds_gpus = pm_json_number(account, "gpus_unused") < pm_json_number(account, "gpus");
    json_t *rows = json_array();

    for (int i = 0; i < PM_CLASSES && all > 0; i++) {
        const struct pm_class_info *class = &pm_class_table[i];
        const char *label = i == PM_CLASS_IDLE && feeds_gpus ? "Idle, not judged" : class->label;
        double hours = pm_json_number(classes, class->key) - (i == PM_CLASS_USEFUL ? outside : 0);

        if (hours >= VISIBLE_SHARE * all || i == PM_CLASS_IDLE ||
            (i == PM_CLASS_USEFUL && has_runs))
            json_array_append_new(rows, class_row(class->key, label, fmax(0, hours), all));
        if (i == PM_CLASS_USEFUL && (outside >= VISIBLE_SHARE * all || !has_runs))
            json_array_append_new(rows,
                                  class_row("not_analysed", "Useful, not analysed", outside, all));
    }
    return rows;
}

static json_t *gpu_classes_of(const json_t *account)
{
    static const struct {
        const char *key, *label, *source;
    } classes[] = {{"used", "GPUs busy", "gpu_hours_used"},
                   {"lost", "GPUs idle", "gpu_hours_lost"},
                   {"not_measured", "GPUs not measured", "gpu_hours_not_measured"}};
    double all = pm_json_number(account, "gpu_hours");
    bool is_measured = !isnan(pm_json_number(account, "gpu_efficiency"));
    json_t *rows = json_array();

    for (int i = 0; i < 3 && all > 0; i++) {
        double hours = pm_json_number(account, classes[i].source);

        if (i < 2 ? is_measured : hours >= VISIBLE_SHARE * all)
            json_array_append_new(rows,
                                  json_pack("{ss ss so so}", "key", classes[i].key, "label",
                                            classes[i].label, "gpu_hours", pm_json_real(hours),
                                            "share", pm_json_real(hours / all)));
    }
    return rows;
}

static void add_fact(json_t *facts, const char *label, struct pm_phrase text)
{
    json_array_append_new(facts, json_pack("[ss]", label, text.text));
}

/* "OUT_OF_MEMORY" becomes "out of memory". */
static struct pm_phrase state_words(const char *state)
{
    struct pm_phrase words = pm_text_format("%s", state);

    for (char *c = words.text; *c; c++)
        *c = (char)(*c == '_' ? ' ' : *c & 0x80 ? *c : tolower(*c));
    return words;
}

static struct pm_phrase use_of(enum pm_quantity quantity, double used, double limit)
{
    return isnan(limit) ? pm_text_format("%s", pm_text_number(quantity, used).text)
                        : pm_text_format("%s of %s", pm_text_number(quantity, used).text,
                                         pm_text_number(quantity, limit).text);
}

static void add_job_facts(json_t *facts, const json_t *account)
{
    const json_t *slurm = json_object_get(account, "slurm");
    double code = pm_json_number(slurm, "exit_code");

    add_fact(facts, "State",
             pm_text_format("%s%s", state_words(pm_json_text_or(slurm, "state", "unknown")).text,
                            code > 0 ? pm_text_format(", exit code %.0f", code).text : ""));
    add_fact(facts, "Time",
             use_of(PM_AS_SECONDS, pm_json_number(account, "elapsed_s"),
                    pm_json_number(slurm, "time_limit_s")));
    add_fact(facts, "CPU time", use_of(PM_AS_SECONDS, pm_json_number(account, "cpu_s"), NAN));
    add_fact(facts, "Memory a node",
             use_of(PM_AS_BYTES, pm_json_number(account, "peak_memory_bytes"),
                    pm_json_number(slurm, "memory_bytes")));
    add_fact(facts, "Steps", use_of(PM_AS_COUNT, pm_json_number(account, "steps"), NAN));
}

static void add_gpu_facts(json_t *facts, const json_t *account)
{
    const json_t *first = json_array_get(json_object_get(account, "per_gpu"), 0);
    double memory = pm_json_number(account, "gpu_peak_memory_bytes");
    double watt_hours = pm_json_number(account, "gpu_energy_j") / PM_HOUR;
    bool is_much = watt_hours >= 1000;

    if (!isnan(memory))
        add_fact(facts, "Memory a GPU",
                 use_of(PM_AS_BYTES, memory, pm_json_number(first, "memory_total_bytes")));
    if (!isnan(watt_hours))
        add_fact(facts, "GPU energy",
                 pm_text_format("%s %s", pm_text_figure(watt_hours / (is_much ? 1000 : 1)).text,
                                is_much ? "kWh" : "Wh"));
}

static void add_spread(json_t *facts, const char *label, enum pm_quantity quantity,
                       const json_t *spread)
{
    if (json_is_object(spread))
        add_fact(facts, label,
                 pm_text_format("%s to %s, median %s",
                                pm_text_number(quantity, pm_json_number(spread, "min")).text,
                                pm_text_number(quantity, pm_json_number(spread, "max")).text,
                                pm_text_number(quantity, pm_json_number(spread, "median")).text));
}

static void add_array_facts(json_t *facts, json_t *tasks)
{
    struct pm_phrase states = {""};
    const char *state;
    json_t *count;

    json_object_foreach(json_object_get(tasks, "states"), state, count) states =
        pm_text_format("%s%s%s %s", states.text, *states.text ? ", " : "",
                       pm_text_count(json_number_value(count)).text, state_words(state).text);
    add_fact(facts, "Tasks", states);
    add_spread(facts, "Useful", PM_AS_PERCENT, json_object_get(tasks, "efficiency"));
    add_spread(facts, "Time", PM_AS_SECONDS, json_object_get(tasks, "elapsed_s"));
    add_spread(facts, "Memory a node", PM_AS_BYTES, json_object_get(tasks, "peak_memory_bytes"));
}

static json_t *notes_of(const json_t *account)
{
    json_t *notes = json_array(), *row;
    size_t index;
    double kills = pm_json_number(account, "oom_kills");
    double starts = pm_json_number(account, "other_starts");
    double unmeasured =
        pm_json_number(account, "gpu_hours_not_measured") / pm_json_number(account, "gpu_hours");

    if (pm_json_is_true(account, "runs_only"))
        json_array_append_new(
            notes, json_string(pm_json_text_is(account, "status", "running")
                                   ? "These are the hours of its MPI runs alone, until it ends."
                                   : "Runs only: there is no record of the allocation, so these "
                                     "are the hours of the MPI runs alone."));
    if (unmeasured >= VISIBLE_SHARE)
        json_array_append_new(
            notes,
            json_sprintf("%s of the GPU-hours were not measured, because %s.",
                         unmeasured > 1 - VISIBLE_SHARE ? "All" : pm_text_percent(unmeasured).text,
                         pm_json_text_or(account, "gpus_not_measured_because",
                                         "of a fault on their nodes")));
    json_array_foreach(json_object_get(account, "unmeasured"), index, row)
    {
        double runs = pm_json_number(row, "runs");

        json_array_append_new(notes, json_sprintf("%s %s not measured, because %s.",
                                                  pm_text_amount(runs, "MPI run").text,
                                                  runs == 1 ? "was" : "were",
                                                  pm_json_text_or(row, "reason", "")));
    }
    if (kills > 0)
        json_array_append_new(notes, json_sprintf("The kernel killed %s for lack of memory.",
                                                  kills == 1 ? "a process" : "processes"));
    if (starts > 0)
        json_array_append_new(
            notes, json_sprintf("The job was requeued. Its %s took %s more core-hours.",
                                starts == 1 ? "other start" : "other starts",
                                pm_text_figure(pm_json_number(account, "other_core_hours")).text));
    if (pm_json_is_true(account, "tasks.more"))
        json_array_append_new(notes,
                              json_string("The array has more tasks than are added up here."));
    return notes;
}

static void add_core_facts(json_t *facts, const json_t *account)
{
    json_t *tasks = json_object_get(account, "tasks");

    if (tasks)
        add_array_facts(facts, tasks);
    else if (!pm_json_is_true(account, "runs_only"))
        add_job_facts(facts, account);
    add_fact(facts, "MPI runs",
             pm_json_number(account, "run_count") > 0
                 ? pm_text_format("%s, in %s of the hours",
                                  pm_text_count(pm_json_number(account, "run_count")).text,
                                  pm_text_percent(pm_json_number(account, "analysed_share")).text)
                 : pm_text_format("none%s", json_array_size(json_object_get(account, "unmeasured"))
                                                ? " measured"
                                                : ""));
}

json_t *pm_job_view(const json_t *account)
{
    json_t *facts = json_array();

    if (json_object_get(account, "core_hours"))
        add_core_facts(facts, account);
    add_gpu_facts(facts, account);
    return json_pack("{so so so so}", "classes", classes_of(account), "gpu_classes",
                     gpu_classes_of(account), "facts", facts, "notes", notes_of(account));
}
