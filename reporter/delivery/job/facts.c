#include "reporter/delivery/job/facts.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "lib/pages/unmeasured.h"
#include "reporter/analysis/hours.h"
#include "reporter/base/child.h"
#include "reporter/base/install.h"
#include "reporter/base/seconds.h"
#include "reporter/base/text.h"
#include "reporter/base/values.h"
#include "reporter/delivery/job/gpu_rows.h"
#include "reporter/report/node_record.h"
#include "reporter/report/report.h"

/* Adds up a list such as "48(x3),24". */
static double job_cpus(const struct pm_record *job)
{
    char *list = (char *)pm_record_text(job, "SLURM_JOB_CPUS_PER_NODE");
    double total = 0;

    while (list) {
        double cpus = (double)strtol(list, &list, 10);
        total += strncmp(list, "(x", 2) == 0 ? cpus * (double)strtol(list + 2, NULL, 10) : cpus;
        if ((list = strchr(list, ',')))
            list++;
    }
    return total;
}

/* The CPUs that a run had. A node knows those of the whole job, but only its own share of a step's,
 * so a step that has less than the whole job is assumed to be alike on its other nodes. */
static double allocated_cpus(const struct pm_record *job, const struct pm_record *step,
                             const json_t *report)
{
    double all = job_cpus(job), ranks = pm_json_number(report, "ranks"), cpus;
    /* A run that has no step of its own has the nodes that it is on, unless those are too few. */
    double nodes = pm_json_number(report, "nodes") * ranks / pm_report_covered(report);
    double of_nodes = ceil(all * nodes / (double)pm_record_number(job, "SLURM_JOB_NUM_NODES"));

    of_nodes = fmin(fmax(of_nodes, pm_report_threads_busy(report)), all);
    if (!step)
        return of_nodes;
    if (pm_record_number(step, "HAS_ALL_CORES_HERE"))
        cpus = all * (double)pm_record_number(step, "NODES") /
               (double)pm_record_number(job, "SLURM_JOB_NUM_NODES");
    else
        cpus = (double)pm_record_number(step, "CPUS_HERE") *
               (double)pm_record_number(step, "TASKS") /
               (double)pm_record_number(step, "TASKS_HERE");
    /* A step with fewer CPUs than the run has ranks holds only the daemons of an mpiexec. */
    return cpus >= ranks ? fmin(cpus, all) : of_nodes;
}

/* Finds the step that a report belongs to, and reads its record. The step that the report names is
 * believed if Slurm is running it here, because mpiexec may spread one run over two steps.
 * Otherwise it is the step that has just ended. */
static const char *find_step(int records, const char *ended, const json_t *report,
                             struct pm_record *record)
{
    const char *candidates[] = {pm_json_text_or(report, "job.step", "batch"), ended};

    for (size_t i = 0; i < sizeof candidates / sizeof *candidates; i++) {
        char name[32];
        if (snprintf(name, sizeof name, PM_STEP_RECORD "%s", candidates[i]) < (int)sizeof name &&
            !strchr(name, '/') && pm_record_read(records, name, record) == 0)
            return candidates[i];
    }
    return NULL;
}

static json_t *text_or_null(const char *text)
{
    json_t *value = json_string(text);

    return value ? value : json_null();
}

static void set_cores(json_t *report, const struct pm_record *job, const char *step,
                      const struct pm_record *record)
{
    double cpus = allocated_cpus(job, step && strcmp(step, "batch") != 0 ? record : NULL, report);

    /* A node knows only the CPUs of its own component of a heterogeneous job, which are not those
     * of a run that spans several. */
    if (pm_record_text(job, "SLURM_HET_JOB_ID") &&
        (!step || pm_json_number(report, "ranks") > (double)pm_record_number(record, "TASKS")))
        cpus = NAN;
    pm_json_set(report, "job.cores", pm_json_count(cpus > 0 ? cpus : NAN));
    json_object_del(json_object_get(report, "job"), "has_gpus");
    if (pm_record_text(job, PM_RECORD_GPUS))
        pm_json_set(report, "job.has_gpus", json_true());
}

static void set_owner(json_t *holder, const struct pm_record *job)
{
    pm_json_set(holder, "job.cluster", text_or_null(pm_record_text(job, "SLURM_CLUSTER_NAME")));
    pm_json_set(holder, "job.user", text_or_null(pm_record_text(job, "SLURM_JOB_USER")));
    pm_json_set(holder, "job.account", text_or_null(pm_record_text(job, "SLURM_JOB_ACCOUNT")));
    pm_json_set(holder, "job.partition", text_or_null(pm_record_text(job, "SLURM_JOB_PARTITION")));
    pm_json_set(holder, "job.restart",
                json_integer(pm_record_number(job, "SLURM_JOB_RESTART_COUNT")));
}

void pm_facts_apply(json_t *report, int records, const struct pm_record *job, const char *ended)
{
    const char *id = pm_record_text(job, "SLURM_JOB_ID");
    const char *whole = pm_record_text(job, "SLURM_HET_JOB_ID");
    struct pm_record record;
    const char *step = find_step(records, ended, report, &record);

    /* All parts of a heterogeneous job's run must carry one id. */
    if (whole && !(id && pm_json_text_is(report, "job.id", id)))
        id = whole;
    pm_json_set(report, "job.step", text_or_null(step));
    pm_json_set(report, "job.id", text_or_null(id));
    set_owner(report, job);
    set_cores(report, job, step, &record);
    const struct pm_record *array = step && pm_record_number(&record, "ARRAY_ID") ? &record : NULL;
    pm_json_set(report, "job.array_id",
                text_or_null(array ? pm_record_text(array, "ARRAY_ID") : NULL));
    pm_json_set(report, "job.array_task",
                text_or_null(array ? pm_record_text(array, "ARRAY_TASK") : NULL));
}

void pm_facts_set_cores(json_t *report, const char *handover)
{
    char path[PATH_MAX], host[HOST_NAME_MAX + 1] = "";
    struct pm_record job, record;

    gethostname(host, sizeof host);
    snprintf(path, sizeof path, "%s/../%s", handover, host);
    int records = *handover ? open(path, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    if (records < 0)
        return;
    if (pm_record_read(records, PM_JOB_RECORD, &job) == 0)
        set_cores(report, &job, find_step(records, "", report, &record), &record);
    close(records);
}

static json_t *usage_json(struct pm_node_usage *usage)
{
    pm_usage_extend(usage, pm_monotonic_seconds());
    return json_pack("{ss si si sf sf sf sf sf si sf si si si si sI si so sf}", "source",
                     usage->from_cgroup ? "cgroup" : "processes", "cores", usage->cores,
                     "threads_per_core", usage->threads_per_core, "cpu_s", usage->cpu_s, "core_s",
                     usage->core_s, "script_core_s", usage->script_core_s, "peak_memory_bytes",
                     usage->peak_memory_bytes, "peak_cores", usage->peak_cores, "peak_tasks",
                     (int)usage->peak_tasks, "busy_s", usage->busy_s, "steps", usage->steps,
                     "steps_running", usage->steps_running, "steps_led", usage->steps_led,
                     "short_steps", usage->short_steps, "step_nodes", (json_int_t)usage->step_nodes,
                     "oom_kills", usage->oom_kills, "program", PM_VALUE_TEXT(usage->program),
                     "program_cpu_s", usage->program_cpu_s);
}

/* When the prolog ran or, without one, the first step began. NAN if the job never came here. */
static double arrival(int records, const struct pm_node_usage *usage)
{
    struct stat file;
    double prolog = fstatat(records, PM_JOB_RECORD, &file, 0) == 0
                        ? (double)file.st_mtim.tv_sec + 1e-9 * (double)file.st_mtim.tv_nsec
                        : NAN;

    return usage ? fmin(prolog, usage->started_unix_s) : NAN;
}

/* Rows of a reason and its number of runs. */
static json_t *unmeasured_runs(int records)
{
    char reason[PM_REASON_SIZE];
    json_t *rows = json_array();

    for (int i = 0; pm_unmeasured_read(records, "../" PM_HANDOVER, i, reason); i++) {
        json_t *text = PM_VALUE_TEXT(reason);

        pm_unmeasured_add(rows, json_string_value(text), 1);
        json_decref(text);
    }
    return rows;
}

json_t *pm_facts_node_record(int records, const char *id, const char *user)
{
    char host[HOST_NAME_MAX + 1] = "";
    struct pm_node_usage usage;
    struct pm_record job;
    bool used = pm_usage_read(records, &usage) == 0;
    json_t *record =
        json_pack("{si s{ss so} so}", "schema", PM_NODE_RECORD_SCHEMA, "job", "id", id, "user",
                  text_or_null(user), "node", used ? usage_json(&usage) : json_object());

    gethostname(host, sizeof host);
    pm_json_set(record, "node.host", PM_VALUE_TEXT(host));
    pm_json_set(record, "node.started_unix_s",
                pm_json_real(arrival(records, used ? &usage : NULL)));
    pm_json_set(record, "node.unmeasured", unmeasured_runs(records));
    json_object_set_new(json_object_get(record, "node"), "gpus", pm_gpu_rows_of_job(records));
    if (pm_record_read(records, PM_JOB_RECORD, &job) == 0)
        set_owner(record, &job);
    return record;
}

/* Runs popmeter-describe with one or two arguments. `subject` is for the error. */
static json_t *describe(const char *subject, const char *first, const char *second,
                        struct pm_error *error)
{
    char program[PATH_MAX];
    struct pm_child child;

    if (pm_install_path("popmeter-describe", program, error) < 0 ||
        pm_child_start_own(&child, program, (const char *[]){program, first, second, NULL}, error) <
            0)
        return NULL;
    json_t *described = json_loadf(child.output, 0, NULL);
    pm_child_finish(&child);
    if (!described)
        pm_fail(error, "Slurm does not say what %s has been given", subject);
    return described;
}

json_t *pm_facts_ask_controller(const char *id, struct pm_error *error)
{
    return describe(pm_text_format("job %s", id).text, id, NULL, error);
}

json_t *pm_facts_ask_gres_conf(const char *node, struct pm_error *error)
{
    return describe(pm_text_format("node %s", node).text, "--gres", node, error);
}

/* Slurm's start is a whole second. The job's arrival on a node tells where in it, and the account
 * takes the earliest. */
static double start_of(const json_t *record, const json_t *slurm)
{
    double second = pm_json_number(slurm, "started_unix_s");
    double arrived = pm_json_number(record, "node.started_unix_s");

    return isnan(second) ? arrived : fmax(fmin(arrived, second + 0.999), second);
}

/* The controller learns how a batch script has ended only after this node has asked. */
static void set_ending(json_t *slurm, const struct pm_node_usage *usage)
{
    int status = usage->script_status;

    if (!usage->has_script || usage->script_runs ||
        (pm_json_text(slurm, "state") && !pm_json_text_is(slurm, "state", "RUNNING")))
        return;
    pm_json_set(slurm, "state",
                json_string(!status            ? "COMPLETED"
                            : usage->oom_kills ? "OUT_OF_MEMORY"
                                               : "FAILED"));
    pm_json_set(slurm, "exit_code", json_integer(WEXITSTATUS(status)));
}

static void set_default(json_t *slurm, const char *key, double count)
{
    if (!(pm_json_number(slurm, key) > 0) && count > 0)
        pm_json_set(slurm, key, pm_json_count(count));
}

void pm_facts_add_slurm(json_t *record, const json_t *described, int records)
{
    json_t *slurm = json_deep_copy(json_object_get(described, "slurm"));
    json_t *job = json_object_get(record, "job"), *value;
    struct pm_node_usage usage;
    struct pm_record prolog;
    struct pm_error ignored;
    const char *key;

    if (!slurm)
        return;
    json_object_foreach(json_object_get(described, "job"), key, value)
    {
        if (!json_object_get(job, key) || json_is_null(json_object_get(job, key)))
            json_object_set(job, key, value);
    }
    pm_json_set(slurm, "started_unix_s", pm_json_real(start_of(record, slurm)));
    if (pm_usage_read(records, &usage) == 0)
        set_ending(slurm, &usage);
    /* For a controller that has not answered. */
    if (pm_record_read(records, PM_JOB_RECORD, &prolog) == 0 &&
        !pm_record_text(&prolog, "SLURM_HET_JOB_ID")) {
        set_default(slurm, "cpus", job_cpus(&prolog));
        set_default(slurm, "nodes", (double)pm_record_number(&prolog, "SLURM_JOB_NUM_NODES"));
    }
    json_object_set_new(record, "slurm", slurm);
    if (pm_node_record_validate(record, &ignored) < 0)
        json_object_del(record, "slurm");
}
