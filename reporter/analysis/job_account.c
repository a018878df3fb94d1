/* Adds up a job's nodes and runs. */
#include <math.h>
#include <stdlib.h>

#include "reporter/analysis/job_gpus.h"
#include "reporter/analysis/job_parts.h"
#include "reporter/analysis/words.h"
#include "reporter/base/json.h"
#include "reporter/report/node_record.h"

enum { LISTED_NODES = 256, LISTED_RUNS = 20, FINDINGS_MAX = 3 };

/* A node that has run only the batch script is in use if that kept this share of a core busy. */
#define SCRIPT_SHARE_MIN 0.1

struct run {
    double started, elapsed, ranks, threads, cores, cores_noted, cpu_s;
    double shares[PM_CLASSES];
};

struct pm_job_account {
    json_t *job, *slurm; /* from the record that has Slurm's facts, or NULL */
    json_t *nodes, *listed_runs, *findings;
    struct run *runs;
    size_t run_count;
    bool any_running;
};

struct pm_job_account *pm_job_account_create(void)
{
    struct pm_job_account *account = calloc(1, sizeof *account);

    if (account) {
        account->nodes = json_array();
        account->listed_runs = json_array();
        account->findings = json_object();
    }
    return account;
}

void pm_job_account_name(struct pm_job_account *account, const json_t *job)
{
    if (!account->job)
        account->job = json_incref((json_t *)job);
}

void pm_job_account_add_node(struct pm_job_account *account, const json_t *record)
{
    json_t *slurm = json_object_get(record, "slurm");

    json_array_append(account->nodes, json_object_get(record, "node"));
    if (json_is_object(slurm) && !account->slurm) {
        account->slurm = json_incref(slurm);
        pm_job_account_name(account, json_object_get(record, "job"));
    }
}

static double amount(const json_t *object, const char *path)
{
    return fmin(fmax(0, pm_json_number(object, path)), 1e18);
}

static int costliest_first(const void *a, const void *b)
{
    return pm_json_compare_down(a, b, "core_hours_lost", "run_id");
}

static void list_run(json_t *listed, const json_t *digest, const struct run *run)
{
    double useful = run->shares[PM_CLASS_USEFUL], hours = run->threads * run->elapsed / PM_HOUR;

    json_array_append_new(
        listed,
        json_pack("{ss ss? ss? ss? so so so so so}", "run_id",
                  pm_json_text_or(digest, "run_id", ""), "step", pm_json_text(digest, "job.step"),
                  "executable", pm_json_text(digest, "executable"), "status",
                  pm_json_text(digest, "status"), "started_unix_s", pm_json_real(run->started),
                  "elapsed_s", pm_json_real(run->elapsed), "ranks", pm_json_count(run->ranks),
                  "work_share", pm_json_real(useful), "core_hours_lost",
                  pm_json_real(hours * (1 - useful))));
    if (json_array_size(listed) >= 2 * LISTED_RUNS) {
        pm_json_sort(listed, costliest_first);
        pm_json_truncate(listed, LISTED_RUNS);
    }
}

static void pool_findings(json_t *pool, const json_t *digest, const struct run *run)
{
    const json_t *advice = json_object_get(digest, "advice");
    const char *step = pm_json_text(digest, "job.step");
    struct pm_phrase source =
        pm_text_format("%s%s", pm_words_name(pm_json_text_or(digest, "executable", "a run")).text,
                       pm_words_optional(", step ", step).text);

    for (size_t i = 0; i < json_array_size(advice); i++) {
        const json_t *finding = json_array_get(advice, i);

        pm_findings_pool(pool, finding,
                         fmin(1, amount(finding, "share")) * run->threads * run->elapsed / PM_HOUR,
                         source.text);
    }
}

void pm_job_account_add_run(struct pm_job_account *account, const json_t *digest)
{
    size_t count = account->run_count;

    if ((count & (count - 1)) == 0) {
        struct run *grown = reallocarray(account->runs, 2 * count + 1, sizeof *grown);
        if (!grown)
            return;
        account->runs = grown;
    }
    struct run *run = &account->runs[account->run_count++];
    *run = (struct run){.started = pm_json_number(digest, "started_unix_s"),
                        .elapsed = amount(digest, "elapsed_s"),
                        .ranks = amount(digest, "ranks"),
                        .threads = amount(digest, "threads"),
                        .cores = amount(digest, "cores"),
                        .cores_noted = pm_json_number(digest, "cores_noted"),
                        .cpu_s = amount(digest, "cpu_s")};
    for (int i = 0; i < PM_CLASSES; i++)
        run->shares[i] = fmin(1, amount(json_object_get(digest, "shares"), pm_class_table[i].key));
    account->any_running |= pm_json_text_is(digest, "status", "running");
    list_run(account->listed_runs, digest, run);
    pool_findings(account->findings, digest, run);
}

static void add_use(struct pm_job_nodes *sums, const json_t *node, double elapsed)
{
    double busy = fmin(amount(node, "busy_s"), elapsed);

    if (!amount(node, "steps") && amount(node, "core_s") < SCRIPT_SHARE_MIN * elapsed)
        return;
    sums->used++;
    sums->peak_cores += amount(node, "peak_cores");
    sums->busy_s = fmax(sums->busy_s, busy);
    if (amount(node, "steps") && !(busy >= sums->least_busy_s)) {
        sums->least_busy_s = busy;
        sums->least_busy_host = pm_json_text(node, "host");
    }
}

static struct pm_job_nodes sum_nodes(const json_t *nodes, double elapsed)
{
    struct pm_job_nodes sums = {.started = NAN, .least_busy_s = NAN, .peak_memory_bytes = NAN};

    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);

        sums.count += amount(node, "cores") > 0;
        sums.cores += amount(node, "cores");
        sums.cpu_s += amount(node, "cpu_s");
        sums.core_s += amount(node, "core_s");
        sums.script_core_s += amount(node, "script_core_s");
        sums.peak_tasks += amount(node, "peak_tasks");
        sums.steps += amount(node, "steps");
        sums.steps_led += amount(node, "steps_led");
        sums.short_steps += amount(node, "short_steps");
        sums.step_nodes += amount(node, "step_nodes");
        sums.steps_running += amount(node, "steps_running");
        sums.oom_kills += amount(node, "oom_kills");
        sums.threads_per_core = fmax(sums.threads_per_core, amount(node, "threads_per_core"));
        sums.peak_memory_bytes = fmax(sums.peak_memory_bytes, amount(node, "peak_memory_bytes"));
        sums.started = fmin(sums.started, pm_json_number(node, "started_unix_s"));
        add_use(&sums, node, elapsed);
    }
    return sums;
}

/* More than 1 where Slurm counts hardware threads. A step that leaves some of them unused does not
 * show that, but the job's CPUs over its cores do. */
static double cpus_per_core(const struct pm_job_facts *job)
{
    double ratio = (job->cpus / job->node_count) / (job->nodes.cores / job->nodes.count);

    return fmax(fmax(1, job->nodes.threads_per_core), floor(ratio + 1e-9));
}

/* A thread that has a core to itself occupies all of that core's CPUs. */
static double width_of(const struct run *run, double cpus_per_core)
{
    return fmin(run->threads * cpus_per_core, run->cores_noted);
}

struct edge {
    double time, width, ranks; /* negative at a run's end */
};

static int by_time(const void *left, const void *right)
{
    const struct edge *a = left, *b = right;

    return a->time != b->time ? (a->time > b->time) - (a->time < b->time)
                              : (a->ranks > b->ranks) - (a->ranks < b->ranks);
}

static void lay_out_runs(const struct pm_job_account *account, double started,
                         struct pm_job_facts *job)
{
    struct pm_job_runs *runs = &job->runs;
    struct edge *edges = calloc(2 * account->run_count + 1, sizeof *edges), now = {0};
    size_t count = 0;
    /* The ranks of a job that Slurm has ended may run on for a while. */
    double end = job->elapsed + amount(job->slurm, "suspended_s");

    for (size_t i = 0; edges && i < account->run_count; i++) {
        const struct run *run = &account->runs[i];
        double from = fmin(fmax(0, run->started - started), end);
        double width = width_of(run, job->cpus_per_core);
        /* Each world of size 1 is a run, so "ranks" is right for those too. */
        edges[count++] = (struct edge){from, width, run->ranks};
        edges[count++] = (struct edge){fmin(from + run->elapsed, end), -width, -run->ranks};
        runs->short_count += run->elapsed < PM_SHORT_STEP_SECONDS;
    }
    if (count) {
        qsort(edges, count, sizeof *edges, by_time);
        runs->before = edges[0].time;
        runs->after = end - edges[count - 1].time;
    }
    for (size_t i = 0; i < count; i++) {
        runs->span += now.ranks > 0 ? edges[i].time - now.time : 0;
        now = (struct edge){edges[i].time, now.width + edges[i].width, now.ranks + edges[i].ranks};
        runs->width = fmax(runs->width, now.width);
        runs->ranks = fmax(runs->ranks, now.ranks);
    }
    runs->count = (double)account->run_count;
    runs->span = fmin(runs->span, job->elapsed);
    free(edges);
}

/* Divides the allocated time. Returns how the runs' threads' seconds turn into the job's. */
static double divide_hours(const struct pm_job_account *account, struct pm_job_facts *job)
{
    struct pm_job_hours *hours = &job->hours;
    double per_core = job->cpus_per_core, allocated = 0, threads = 0, in_runs = 0;

    for (const struct run *run = account->runs; run < account->runs + account->run_count; run++) {
        double occupied = width_of(run, per_core) * run->elapsed;
        /* The nodes count two threads on one core as one. */
        double crowding =
            per_core > 1 ? fmax(1, run->threads * per_core / width_of(run, per_core)) : 1;

        for (int i = 0; i < PM_CLASSES; i++)
            hours->of[i] += run->shares[i] * occupied;
        hours->analysed += occupied;
        allocated += run->cores * run->elapsed;
        threads += run->threads * run->elapsed;
        in_runs += run->cpu_s / crowding;
    }
    if (account->slurm)
        allocated = job->cpus * job->elapsed;
    /* Overlapping runs may share CPUs. */
    double scale = hours->analysed > allocated ? allocated / hours->analysed : 1;
    for (int i = 0; i < PM_CLASSES; i++)
        hours->of[i] *= scale;
    hours->analysed *= scale;
    double rest = fmax(0, allocated - hours->analysed);
    if (account->slurm)
        hours->not_analysed = fmin(rest, fmax(0, job->nodes.core_s - in_runs) * per_core);
    job->runs.repeated = hours->of[PM_CLASS_IDLE];
    hours->of[PM_CLASS_USEFUL] += hours->not_analysed;
    hours->of[PM_CLASS_IDLE] += rest - hours->not_analysed;
    return threads > 0 ? hours->analysed / threads : 0;
}

/* Sets when the job began and how long it ran. Slurm's times are whole seconds. */
static double set_times(const struct pm_job_account *account, struct pm_job_facts *job)
{
    double started = pm_json_number(job->slurm, "started_unix_s"), ended = NAN;

    if (!job->slurm) {
        for (size_t i = 0; i < account->run_count; i++) {
            started = fmin(started, account->runs[i].started);
            ended = fmax(ended, account->runs[i].started + account->runs[i].elapsed);
        }
        job->elapsed = fmax(0, ended - started);
        return started;
    }
    started = fmax(floor(started), fmin(started, sum_nodes(account->nodes, 0).started));
    job->elapsed = fmax(0, pm_json_number(job->slurm, "ended_unix_s") - started -
                               amount(job->slurm, "suspended_s"));
    return started;
}

static const char *status_of(const struct pm_job_account *account, const struct pm_job_facts *job)
{
    if (job->slurm ? pm_json_text_is(job->slurm, "state", "RUNNING") ||
                         pm_json_text_is(job->slurm, "state", "SUSPENDED")
                   : account->any_running)
        return "running";
    return job->slurm && job->nodes.step_nodes > job->nodes.steps ? "partial" : "complete";
}

static int busiest_first(const void *a, const void *b)
{
    return pm_json_compare_down(a, b, "cpu_s", "host");
}

static json_t *node_rows(json_t *nodes)
{
    json_t *rows = json_array();

    for (size_t i = 0; i < json_array_size(nodes) && i < LISTED_NODES; i++) {
        const json_t *node = json_array_get(nodes, i);

        json_array_append_new(
            rows, json_pack("{sO so so so so}", "host", json_object_get(node, "host"), "cpu_s",
                            pm_json_real(amount(node, "cpu_s")), "peak_memory_bytes",
                            pm_json_count(amount(node, "peak_memory_bytes")), "steps",
                            pm_json_count(amount(node, "steps")), "busy_s",
                            pm_json_real(amount(node, "busy_s"))));
    }
    return rows;
}

/* The program of the step that has taken the most CPU time on one node. */
static const char *main_program(const json_t *nodes)
{
    const json_t *most = NULL;

    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);

        if (pm_json_text(node, "program") &&
            !(amount(node, "program_cpu_s") <= pm_json_number(most, "program_cpu_s")))
            most = node;
    }
    return pm_json_text(most, "program");
}

static json_t *unmeasured_runs(const json_t *nodes)
{
    json_t *sums = json_array(), *row;
    size_t index;

    for (size_t i = 0; i < json_array_size(nodes); i++)
        json_array_foreach(json_object_get(json_array_get(nodes, i), "unmeasured"), index, row)
            pm_unmeasured_add(sums, pm_json_text(row, "reason"), amount(row, "runs"));
    return sums;
}

static json_t *describe(struct pm_job_account *account, const struct pm_job_facts *job,
                        double started)
{
    const struct pm_job_nodes *nodes = &job->nodes;
    double known = job->slurm ? 1 : NAN;

    pm_json_sort(account->listed_runs, costliest_first);
    pm_json_truncate(account->listed_runs, LISTED_RUNS);
    return json_pack(
        "{si sO? ss sb sO? so so so so so so so so ss? so so sO so}", "schema", 1, "job",
        account->job, "status", status_of(account, job), "runs_only", !job->slurm, "slurm",
        job->slurm, "started_unix_s", pm_json_real(started), "elapsed_s",
        pm_json_real(job->elapsed), "cores", pm_json_count(job->cpus), "nodes",
        pm_json_count(job->node_count), "cpu_s", pm_json_real(known * nodes->cpu_s),
        "peak_memory_bytes", pm_json_count(known * nodes->peak_memory_bytes), "oom_kills",
        pm_json_count(known * nodes->oom_kills), "steps", pm_json_count(known * nodes->steps_led),
        "program", main_program(account->nodes), "per_node", node_rows(account->nodes), "run_count",
        pm_json_count((double)account->run_count), "runs", account->listed_runs, "unmeasured",
        unmeasured_runs(account->nodes));
}

static void advise(json_t *result, struct pm_job_account *account, const struct pm_job_facts *job,
                   double scale, const struct pm_config *config)
{
    json_t *advice = json_array(), *sbatch = json_array();
    bool good = pm_job_set_hours(result, &job->hours, config);
    bool complete = pm_json_text_is(result, "status", "complete");
    struct pm_job_request request = {complete && pm_json_text_is(job->slurm, "state", "COMPLETED"),
                                     job->elapsed, pm_json_number(job->slurm, "time_limit_s"),
                                     job->nodes.peak_memory_bytes,
                                     pm_json_number(job->slurm, "memory_bytes")};
    struct pm_job_gpus gpus = {0};

    if (job->slurm)
        gpus = pm_job_set_gpus(result, account->nodes, config);
    /* Cores may stand idle beside a GPU that they feed. What its runs lose may be why it waits. */
    bool feeds_gpus = gpus.unused.gpus < gpus.count;
    if (!good && !feeds_gpus && job->slurm && !pm_json_text_is(result, "status", "partial"))
        pm_advise_on_idle_hours(job, config, advice, sbatch);
    if (!good && !pm_json_text_is(result, "gpu_band", "good"))
        pm_findings_drain(account->findings, scale, pm_json_number(result, "core_hours"), advice);
    pm_advise_on_gpus(result, &gpus, config, advice, sbatch);
    pm_json_truncate(advice, FINDINGS_MAX);
    pm_advise_on_request(&request, config, advice, sbatch);
    /* What a running or a failed job has used so far says little about what it needs. */
    if (!request.completed)
        json_array_clear(sbatch);
    json_object_set_new(result, "advice", advice);
    json_object_set_new(result, "sbatch", sbatch);
}

json_t *pm_job_account_finish(struct pm_job_account *account, const struct pm_config *config)
{
    struct pm_job_facts job = {.slurm = account->slurm,
                               .cpus = pm_json_number(account->slurm, "cpus"),
                               .node_count = pm_json_number(account->slurm, "nodes")};

    pm_json_sort(account->nodes, busiest_first);
    double started = set_times(account, &job);
    job.nodes = sum_nodes(account->nodes, job.elapsed);
    job.cpus_per_core = cpus_per_core(&job);
    lay_out_runs(account, started, &job);
    double scale = divide_hours(account, &job);
    json_t *result = describe(account, &job, started);

    if (result) {
        advise(result, account, &job, scale, config);
        pm_job_set_verdict(result, config);
    }
    json_decref(account->job);
    json_decref(account->slurm);
    json_decref(account->nodes);
    json_decref(account->listed_runs);
    json_decref(account->findings);
    free(account->runs);
    free(account);
    return result;
}
